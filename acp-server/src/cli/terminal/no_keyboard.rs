//! Outside Unix there is no keyboard, so what needs permission is rejected.

use std::io;

#[derive(Debug)]
pub(crate) enum Keyboard {}

impl Keyboard {
    pub(crate) fn open() -> Option<Self> {
        None
    }

    pub(crate) fn mute(&mut self) {
        match *self {}
    }

    pub(crate) fn listen(&mut self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn line(&mut self) -> io::Result<Option<String>> {
        match *self {}
    }
}
