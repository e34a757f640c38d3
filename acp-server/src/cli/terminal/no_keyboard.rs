//! Outside Unix there is no keyboard, so what needs permission is rejected.

use std::io;

#[derive(Debug)]
pub(crate) enum Keyboard {}

impl Keyboard {
    pub(crate) fn open() -> Option<Self> {
        None
    }

    pub(crate) fn echo_off(&mut self) {
        match *self {}
    }

    pub(crate) fn reset_input(&mut self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn line(&mut self) -> io::Result<Option<String>> {
        match *self {}
    }
}
