//! The permission policy.

pub(crate) mod command_scope;
mod mode;

pub(crate) use self::mode::PermissionMode;
