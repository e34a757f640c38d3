//! What `/proc` says of a process.

use std::fs;

use anyhow::{Context, Result};

/// Resident memory now, in MB.
pub(super) fn memory(pid: u32) -> Result<f64> {
    Ok(status(pid, "VmRSS:")? * 1.024e-3)
}

/// The most resident memory so far, in MB.
pub(super) fn peak_memory(pid: u32) -> Result<f64> {
    Ok(status(pid, "VmHWM:")? * 1.024e-3)
}

/// The memory of a process and all its descendants, in MB. A shared page is split among its users.
pub(super) fn tree_memory(root: u32) -> Result<f64> {
    let names = fs::read_dir("/proc")?.flatten().map(|it| it.file_name());
    let pids = names.filter_map(|name| name.to_str()?.parse::<u32>().ok());
    let parents: Vec<_> = pids
        .filter_map(|pid| Some((pid, status(pid, "PPid:").ok()? as u32)))
        .collect();
    let (mut total, mut left) = (0.0, vec![root]);
    while let Some(pid) = left.pop() {
        // One that has just exited uses nothing.
        total += number(pid, "smaps_rollup", "Pss:").unwrap_or(0.0) * 1.024e-3;
        let children = parents.iter().filter(|(_, parent)| *parent == pid);
        left.extend(children.map(|(child, _)| child));
    }
    Ok(total)
}

pub(super) fn threads(pid: u32) -> Result<f64> {
    status(pid, "Threads:")
}

pub(super) fn descriptors(pid: u32) -> Result<f64> {
    Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count() as f64)
}

fn status(pid: u32, field: &str) -> Result<f64> {
    number(pid, "status", field)
}

fn number(pid: u32, file: &str, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/{file}"));
    let status = status.context("cannot read /proc, which the benchmarks need")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let number = line.and_then(|line| line.split_whitespace().next());
    Ok(number.with_context(|| format!("no {field}"))?.parse()?)
}
