//! Recognises keys and tokens by the prefixes that their issuers give them.

use std::ops::Range;

/// A prefix, and the least number of characters that follow it in a real key.
const PREFIXES: &[(&str, usize)] = &[
    ("sk-", 20),
    ("sk_live_", 16),
    ("gsk_", 20),
    ("ghp_", 30),
    ("gho_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("hf_", 30),
    ("xai-", 30),
    ("xoxb-", 20),
    ("AKIA", 16),
    ("AIza", 35),
];

/// Where the keys in `text` are, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for word in
        text.as_bytes().split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'-' && byte != b'_')
    {
        let is_key = PREFIXES.iter().any(|&(prefix, least)| {
            let random = |rest: &[u8]| {
                rest.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
            };
            word.strip_prefix(prefix.as_bytes())
                .is_some_and(|rest| rest.len() >= least && random(rest))
        });
        if is_key {
            found.push(start..start + word.len());
        }
        start += word.len() + 1;
    }
    found
}

/// `text` with each key overwritten by asterisks, so that offsets into it still hold.
pub fn blot_out(text: &str) -> String {
    let mut blotted = text.to_owned();
    for span in find(text) {
        blotted.replace_range(span.clone(), &"*".repeat(span.len()));
    }
    blotted
}
