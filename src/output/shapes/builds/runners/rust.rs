//! `cargo test` and nextest.

use super::super::scan::{after_number, blank, indent, made_of, starts};
use super::super::sheet::{Noun, Sheet};
use super::PASSING;
use super::failures::{Failures, Part};

const EMPTY: &Noun = &Noun("suite with no test to run", "suites with no test to run");
const NOTHING_RAN: &str = "test result: ok. 0 passed; 0 failed; 0 ignored";
const NEXTEST_FAILURES: &[&str] = &["FAIL [", "TIMEOUT [", "SIGSEGV [", "SIGABRT [", "ABORT ["];

fn is_start(line: &str) -> bool {
    line.strip_prefix("running ")
        .and_then(after_number)
        .is_some_and(|rest| rest.starts_with(" test"))
}

/// Reads libtest's report, and nextest's, which wraps one of those for each failure.
pub fn read<'a>(sheet: &mut Sheet<'a>, failures: &mut Failures<'a>) -> bool {
    let nextest = sheet.any(|line| line.starts_with("    Starting ") && line.contains(" across "));
    if !nextest && !sheet.any(is_start) {
        return false;
    }
    let some_ran =
        sheet.any(|line| line.starts_with("test result: ") && !line.starts_with(NOTHING_RAN));
    for at in sheet.all() {
        let (line, text) = (sheet.line(at), sheet.line(at).trim_ascii_start());
        if line.starts_with("test ") && line.ends_with(" ... ok")
            || nextest && text.starts_with("PASS [")
        {
            sheet.fold(at, PASSING);
        } else if let Some(dots) = line
            .starts_with("....")
            .then(|| line.split(' ').next())
            .flatten()
            .filter(|dots| made_of(dots, "."))
        {
            sheet.fold_as(at..at + 1, PASSING, dots.len());
        } else if starts(
            text,
            &["note: run with `RUST_BACKTRACE", "note: Some details are omitted"],
        ) || nextest && starts(text, &["────────────", "Nextest run ID "])
        {
            sheet.trim(at);
        } else if some_ran
            && starts(text, &["Running ", "Doc-tests "])
            && sheet.line(at + 4).starts_with(NOTHING_RAN)
        {
            sheet.fold_as(at..at + 5, EMPTY, 1);
        }
    }
    if nextest {
        nextest_failures(sheet, failures);
    }
    libtest_failures(sheet, failures);
    true
}

fn libtest_failures<'a>(sheet: &mut Sheet<'a>, failures: &mut Failures<'a>) {
    let title = |line: &'a str| line.strip_prefix("---- ")?.strip_suffix(" stdout ----");
    let mut failing = false;
    for at in sheet.all() {
        failing = sheet.line(at) == "failures:" || failing && !is_start(sheet.line(at));
        if let Some(name) = title(sheet.line(at)).filter(|_| failing) {
            let end =
                sheet.until(at + 1, |line| starts(line, &["---- ", "failures:", "test result: "]));
            add(sheet, failures, name, at..end);
        }
    }
    let names = failures.names();
    for at in sheet.all() {
        let line = sheet.line(at);
        let verdict = line.strip_prefix("test ").and_then(|rest| rest.strip_suffix(" ... FAILED"));
        if verdict.is_some_and(|name| names.contains(name.trim_end_matches(" - should panic"))) {
            sheet.trim(at);
        } else if line == "failures:" {
            let end = sheet.until(at + 1, |line| !line.starts_with("    "));
            if end > at + 1 && (at + 1..end).all(|at| names.contains(sheet.line(at).trim_ascii())) {
                sheet.erase(at..end);
            }
        }
    }
}

fn nextest_failures<'a>(sheet: &mut Sheet<'a>, failures: &mut Failures<'a>) {
    let mut summarised = false;
    for at in sheet.all() {
        let text = sheet.line(at).trim_ascii_start();
        summarised = text.starts_with("Summary [") || summarised && !text.starts_with("Starting ");
        let Some(name) = starts(text, NEXTEST_FAILURES).then(|| text.rsplit(' ').next()).flatten()
        else {
            continue;
        };
        if summarised {
            failures.mention(at, name);
            continue;
        }
        let end = sheet.until(at + 1, |line| {
            let text = line.trim_ascii_start();
            starts(text, NEXTEST_FAILURES)
                || starts(text, &["PASS [", "SLOW [", "Summary [", "Cancelling ", "────"])
                || indent(line) == 0 && !blank(line)
        });
        for inner in at + 1..end {
            let text = sheet.line(inner).trim_ascii();
            let wrapper = [
                "test result: FAILED. 0 passed; 1 failed",
                "failures:",
                "stdout ───",
                "stderr ───",
            ];
            if is_start(text)
                || starts(text, &wrapper)
                || text == name
                || text.starts_with("test ") && text.ends_with(" ... FAILED")
            {
                sheet.trim(inner);
            }
        }
        if end > at + 1 {
            add(sheet, failures, name, at..end);
        }
    }
}

fn add<'a>(
    sheet: &mut Sheet<'a>,
    failures: &mut Failures<'a>,
    name: &'a str,
    lines: std::ops::Range<usize>,
) {
    let panic = |line: &'a str| {
        line.trim_ascii_start().strip_prefix("thread '")?.split_once(" panicked at ")
    };
    let first_panic = lines.clone().find(|&at| panic(sheet.line(at)).is_some()).unwrap_or(0);
    let mut in_backtrace = false;
    failures.add(sheet, name, lines, 1, |at, line| {
        in_backtrace |= line.ends_with("stack backtrace:");
        match panic(line) {
            Some((_, place)) => {
                in_backtrace = false;
                Part::Place(place.trim_end_matches(':'), "")
            }
            None if at < first_panic => Part::Printed,
            None if in_backtrace && indent(line) > 0 => Part::Other,
            None => Part::Message(line),
        }
    });
}
