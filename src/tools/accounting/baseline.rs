//! What Claude Code would really have put into context, in estimated tokens.
//!
//! These limits are facts about the client, so they are not in the policy.

use crate::engine::request::Input;
use crate::engine::span::{Cut, Edge, Extent, Size};

const READ_PAGE_TOKENS: u64 = 25_000;
const READ_MOST_BYTES: u64 = 256 << 10;
const SHELL_MOST_BYTES: u64 = 30_000;
const SHELL_FAILURE_BYTES: u64 = 10_000;
/// What is shown of shell output that the client moved to a file.
const SHELL_PREVIEW_BYTES: u64 = 2_000;

/// Text of this many bytes.
pub fn tokens(bytes: u64) -> u64 {
    Size { lines: 0, bytes }.tokens()
}

/// Text with the number and tab that Read puts before each line.
pub fn numbered(size: Size) -> u64 {
    let powers = std::iter::successors(Some(1_u64), |power| power.checked_mul(10));
    let digits: u64 = powers.map_while(|power| Some(size.lines.checked_sub(power)? + 1)).sum();
    tokens(size.bytes + size.lines + digits)
}

/// Whether a Read's input lifts the client's limits.
pub fn allows_large(input: &Input) -> bool {
    input.get("allow_large").is_some_and(|flag| flag == true)
}

/// A Read with these cuts. It pages a long result, and refuses a large file unless given a limit.
pub fn read(extent: Extent, cuts: &[Cut], allow_large: bool) -> u64 {
    let limited = cuts.iter().any(|cut| cut.to != Edge::End(0));
    match numbered(extent.shown) {
        all if allow_large => all,
        _ if extent.total.bytes > READ_MOST_BYTES && !limited => 0,
        all => all.min(READ_PAGE_TOKENS),
    }
}

/// A command that printed this many bytes.
pub fn shell(bytes: u64, failed: bool) -> u64 {
    tokens(match bytes {
        _ if failed => bytes.min(SHELL_FAILURE_BYTES),
        ..=SHELL_MOST_BYTES => bytes,
        _ => SHELL_PREVIEW_BYTES,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_numbers_cost_what_writing_them_out_would() {
        for lines in [0, 1, 9, 10, 99, 100, 1_234] {
            let text: String = (1..=lines).map(|line| format!("{line}\tabc\n")).collect();
            assert_eq!(numbered(Size { lines, bytes: lines * 4 }), tokens(text.len() as u64));
        }
    }

    #[test]
    fn nothing_is_counted_that_the_client_would_have_cut() {
        let file = |bytes, cuts: &[Cut], allow_large| {
            read(Extent::estimate(Size { lines: 9, bytes }, cuts), cuts, allow_large)
        };
        assert_eq!(file(200_000, &[], false), 25_000);
        assert_eq!(file(359_982, &[], false), 0);
        assert_eq!(file(359_982, &[Cut::lines(1, Some(9))], false), 25_000);
        assert_eq!(file(359_982, &[], true), 100_000);
        assert_eq!([shell(30_000, false), shell(30_001, false)], [8_334, 556]);
        assert_eq!(shell(30_001, true), 2_778);
    }
}
