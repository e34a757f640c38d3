//! The converter as a client sees it: one module for each phase of RFC-0027.

#![cfg(test)]

mod client;
mod generate;
mod modes;
mod phase_1;
mod phase_2;
mod phase_3;
mod progress;
mod properties;
mod reopening;
mod roster;
mod support;
