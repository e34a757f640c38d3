//! End-to-end tests of `acp-server`, one module for each subject.
//!
//! Ids such as CANCEL-001 are those of the protocol's conformance test kit.
//! The harness checks the rules that hold for every message, in every test.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "the helpers of tests are test code too")]

#[macro_use]
mod support;

mod background;
mod backpressure;
mod bad_input;
mod cancellation;
mod changes;
mod chaos;
mod chat;
mod command_line;
mod compaction;
mod configuration;
mod conformance;
mod controls;
mod daily;
mod delegation;
mod display_modes;
mod doctor;
mod editors;
mod external_delegation;
mod external_display;
mod external_floods;
mod external_lead;
mod external_permissions;
mod external_processes;
mod external_subagents;
mod external_support;
mod fallbacks;
mod gateways;
mod hosts;
mod init;
mod json_rpc;
mod labels;
mod limits;
mod live_commands;
mod login;
mod mcp;
mod mcp_changes;
mod mcp_failures;
mod model_history;
mod model_streams;
mod native_subagents;
mod other_process;
mod pausing;
mod permissions;
mod plans_and_usage;
mod prompts;
mod released;
mod retries;
mod roster;
mod sessions;
mod sessions_command;
mod shutdown;
mod snapshots;
mod steering;
mod storage;
mod teams;
mod terminal;
mod timeouts;
mod tools;
mod trust;
