//! After a call that the client allowed: the place where outlines are delivered.

use std::path::PathBuf;

use memchr::memmem;

use super::charges::{self, Swap};
use super::{Answer, Pending, Plan, ToolCall, pending, remember};
use crate::engine::facts::Target;
use crate::engine::span::select;
use crate::engine::{Facts, evaluate};
use crate::policy::vocabulary::{Kind, kind_of};
use crate::store::conversation::Key;
use crate::system::files;
use crate::tools::accounting::baseline;
use crate::tools::outline::{Outlined, outline};
use crate::tools::{Gate, registry};

/// The most shell output that is searched for a file's text.
const LARGEST_OUTPUT: u64 = 16 << 20;

/// How a call ended.
#[derive(Debug)]
pub enum Finished {
    /// With this text. If the client cut it short, the whole of it is in `file`.
    Text {
        /// What the agent would see.
        text: String,
        /// Where the client saved it.
        file: Option<PathBuf>,
    },
    /// The client allowed the read, then found even its first lines too long.
    TooLong,
    /// With any other error, or with something that is not text.
    Other,
}

/// Decides what the agent sees of a result.
pub fn after(gate: &Gate, call: ToolCall, finished: Finished) -> Answer {
    let is_shell = match kind_of(&call.tool) {
        Some(Kind::Shell) => true,
        Some(Kind::Read) => false,
        _ => return Answer::default(),
    };
    let planned = gate
        .conversation
        .as_ref()
        .and_then(|conversation| conversation.take(Key::Pending(&call.id)));
    let narrowed = planned.is_some() && !is_shell;
    let allow_large = baseline::allows_large(&call.input);
    let Plan { outlines: reads, follow_ups } = planned.unwrap_or_else(|| {
        let outlines = registry::request(&call.tool, call.input, gate.site())
            .map(|request| pending(&request, &evaluate(&gate.policy, &request, gate)));
        Plan { outlines: outlines.unwrap_or_default(), ..Plan::default() }
    });
    charges::followed_up(gate, &follow_ups, &finished, is_shell);
    let Some(read) = reads.first() else { return Answer::default() };
    let (answer, shown) = match finished {
        Finished::Text { text, file } if is_shell => {
            let output = in_shell_output(gate, &call.tool, &reads, text, file);
            return Answer { output, ..Answer::default() };
        }
        Finished::Text { text, .. } => (in_read_result(gate, read, &text, narrowed), text),
        Finished::TooLong => {
            let outlined = deliver(gate, &gate.locate(&read.path), &read.rule);
            let context = outlined.iter().map(Outlined::text).collect();
            (Answer { context, ..Answer::default() }, String::new())
        }
        Finished::Other => return Answer::default(),
    };
    charges::outlined_read(gate, &call.tool, read, allow_large, &answer, &shown);
    answer
}

/// Nothing is withheld unless asking again is sure to pass.
fn deliver(gate: &Gate, target: &Target, rule: &str) -> Option<Outlined> {
    outline(gate, target, rule).filter(|_| remember(gate, Key::Outlined(target.path()), &()))
}

/// The note travels beside the result, because the client would number its lines as the file's.
fn in_read_result(gate: &Gate, read: &Pending, text: &str, narrowed: bool) -> Answer {
    let target = gate.locate(&read.path);
    let outlined = if narrowed {
        remember(gate, Key::Outlined(target.path()), &());
        outline(gate, &target, &read.rule)
    } else {
        deliver(gate, &target, &read.rule)
    };
    let Some(Outlined { head, note }) = outlined else { return Answer::default() };
    let output = (text.len() > head.len())
        .then(|| head.trim_start_matches('\u{feff}').lines().collect::<Vec<_>>().join("\n"));
    Answer { output, context: vec![note], ..Answer::default() }
}

/// Swaps each file's text for its outline, and leaves whatever else was printed.
fn in_shell_output(
    gate: &Gate,
    tool: &str,
    reads: &[Pending],
    text: String,
    file: Option<PathBuf>,
) -> Option<String> {
    let before = charges::shell_result(&text, file.as_deref());
    let saved = file.as_ref().map(|file| files::read(file, LARGEST_OUTPUT).ok());
    let complete = !matches!(saved, Some(None));
    let mut output = saved.flatten().unwrap_or(text.into_bytes());
    let mut swaps = Vec::new();
    for read in reads {
        let Ok((content, _)) = files::read_start(&read.path, LARGEST_OUTPUT) else { continue };
        let printed = select(&content, &read.cuts).trim_ascii();
        let found = memmem::find(&output, printed)
            .filter(|_| complete)
            .map(|start| start..start + printed.len());
        // `cat -n` and its kin alter each line, but then the output is at least the file's size.
        let everything = (read.alone && (file.is_some() || output.len() >= printed.len() / 2))
            .then_some(0..output.len());
        if let Some(range) = found.or(everything)
            && let Some(outlined) = deliver(gate, &gate.locate(&read.path), &read.rule)
        {
            let text = outlined.text();
            swaps.push(Swap { read, removed: range.len() as u64, inserted: text.len() as u64 });
            output.splice(range, text.trim_end().bytes());
        }
    }
    charges::outlined_output(gate, tool, &swaps, before, output.len() as u64);
    (!swaps.is_empty()).then(|| String::from_utf8_lossy(&output).into_owned())
}
