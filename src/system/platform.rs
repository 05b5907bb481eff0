//! Everything that differs between operating systems.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};

/// Options for a file that only its owner can read, and whose opening never waits on a FIFO.
pub fn open_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    options
}

/// Creates folders, with their parents, that only their owner can enter.
pub fn private_dirs() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700);
    builder
}

/// Changes whenever the running program's file does.
pub fn program_identity() -> String {
    let metadata = std::env::current_exe().and_then(std::fs::metadata);
    metadata
        .map(|file| format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec()))
        .unwrap_or_default()
}

/// Where an administrator puts Claude Code's managed settings.
pub const CLAUDE_MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Runs `line` in the system's shell.
pub fn shell(line: &str) -> std::process::Command {
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}
