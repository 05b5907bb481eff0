//! `tokenpolicy statusline`: records the plan's usage, which the client gives to nothing else.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;

use crate::setup::earlier_status_line;
use crate::system::{clock, json, platform};
use crate::tools::{Gate, Surface};

/// Set for the user's own command, so that one which calls us in turn does not loop.
const NESTED: &str = "TOKENPOLICY_IN_STATUS_LINE";

/// Records the input, then prints the user's own status line or a short one of ours.
pub fn run() -> io::Result<()> {
    let mut input = Vec::new();
    io::stdin().take(super::LARGEST_EVENT).read_to_end(&mut input)?;
    let status = json::lenient(&input).ok().flatten().unwrap_or_default();
    let named = ["/workspace/project_dir", "/cwd"]
        .into_iter()
        .find_map(|at| status.pointer(at).and_then(Value::as_str));
    let cwd = named
        .map(PathBuf::from)
        .filter(|folder| folder.is_dir())
        .map_or_else(std::env::current_dir, Ok)?;
    let mut gate = Gate::open(Surface::Hook, cwd);
    let mut usage = gate.readings();
    let recorded = usage.record(&gate.dirs, &status, clock::now());
    gate.assume_usage(usage.hottest());

    if let Some(command) = earlier_status_line(&gate.dirs, &gate.project)
        .filter(|_| std::env::var_os(NESTED).is_none())
    {
        let mut child = platform::shell(&command).env(NESTED, "1").stdin(Stdio::piped()).spawn()?;
        // The command need not read its input.
        child.stdin.take().map(|mut stdin| stdin.write_all(&input));
        return child.wait().map(drop);
    }
    let model =
        status.pointer("/model/display_name").and_then(Value::as_str).unwrap_or("tokenpolicy");
    let context = status.pointer("/context_window/used_percentage").and_then(Value::as_f64);
    let parts = [
        Some(model.to_owned()),
        context.map(|percent| format!("context {percent:.0}%")),
        (!usage.0.is_empty()).then(|| usage.to_string()),
        gate.tier().map(|tier| tier.name.clone()),
        (!gate.policy.errors.is_empty())
            .then(|| "policy error: run `tokenpolicy check`".to_owned()),
        recorded.err().map(|_| "usage not recorded: run `tokenpolicy doctor`".to_owned()),
    ];
    writeln!(io::stdout(), "{}", parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}
