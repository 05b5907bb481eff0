//! Reads the commonest nodes directly: bare words, whole numbers and strings with no escapes. The
//! kdl crate would give the same values, and takes most of a policy's compile time to do it.

use kdl::KdlValue;

use super::Entry;
use super::tokens::{Kind, Token};

/// The values after a node's name, or nothing if any part of the node is not plain.
pub fn entries(text: &str, tokens: &[Token]) -> Option<Vec<Entry>> {
    let (name, mut rest) = tokens.split_first()?;
    word(text, name)?;
    let (mut entries, mut end) = (Vec::new(), name.span.end);
    while let Some(first) = rest.first() {
        let (key, last, after) = match rest {
            [key, Token { kind: Kind::Equals, .. }, last, after @ ..] => {
                (Some(word(text, key)?.to_owned()), last, after)
            }
            _ => (None, first, rest.get(1..)?),
        };
        if first.span.start == end {
            return None;
        }
        (end, rest) = (last.span.end, after);
        let (value, quoted) = (value(text, last)?, last.kind == Kind::Quoted);
        entries.push(Entry { key, value, span: first.span.start..end, quoted });
    }
    Some(entries)
}

fn word<'t>(text: &'t str, token: &Token) -> Option<&'t str> {
    text.get(token.span.clone()).filter(|word| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            && !["true", "false", "null", "inf", "nan"].contains(word)
    })
}

fn value(text: &str, token: &Token) -> Option<KdlValue> {
    let spelling = text.get(token.span.clone())?;
    if let Some(quoted) = spelling.strip_prefix('"') {
        let inner = quoted.strip_suffix('"')?;
        let is_plain = |byte| matches!(byte, b' '..=b'~') && !b"\\\"".contains(&byte);
        return inner.bytes().all(is_plain).then(|| inner.into());
    }
    word(text, token).map(KdlValue::from).or_else(|| spelling.parse().ok().map(KdlValue::Integer))
}
