//! What can be cut from Python: function bodies, comments, and the insides of brackets and of
//! triple-quoted strings.

use super::{Cut, Keep, Scanner, cut};
use crate::code::lines::indent;

/// A function whose body is being passed over.
struct Function {
    indent: usize,
    header_end: usize,
}

pub(super) fn cuts(mut scanner: Scanner, keep: Keep) -> Option<Vec<Cut>> {
    let mut cuts = Vec::new();
    let mut function: Option<Function> = None;
    let mut code_end = 0;
    loop {
        let width = indent(scanner.rest());
        scanner.eat_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\x0c'));
        let statement = scanner.rest();
        let is_code = !matches!(statement.first(), Some(b'#' | b'\n'));
        let ended =
            function.take_if(|open| is_code && width <= open.indent || statement.is_empty());
        if let Some(Function { header_end, .. }) = ended {
            // Comments after the body's last statement have been cut already, and stay so.
            let later = cuts.split_off(cuts.partition_point(|c: &Cut| c.range.start < code_end));
            cut(&mut cuts, header_end..code_end, " 0");
            cuts.extend(later);
        }
        if statement.is_empty() {
            return Some(cuts);
        }
        code_end = logical_line(&mut scanner, &mut cuts)?.max(code_end);
        let defines = statement.starts_with(b"def ") || statement.starts_with(b"async def ");
        if keep == Keep::Nested && (defines || statement.starts_with(b"class ")) {
            function = None;
        }
        if defines && function.is_none() && scanner.bytes.get(code_end - 1) == Some(&b':') {
            function = Some(Function { indent: width, header_end: code_end });
        }
    }
}

/// Moves past a line and those that continue it. Returns where its code ends, or 0 if it has none.
fn logical_line(scanner: &mut Scanner, cuts: &mut Vec<Cut>) -> Option<usize> {
    let (mut depth, mut opened, mut code_end) = (0_usize, 0, 0);
    while let Some(byte) = scanner.next() {
        let after = scanner.at;
        match byte {
            b'\n' if depth == 0 => break,
            b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'#' => {
                scanner.skip_to_line_end();
                cut(cuts, after - 1..scanner.at, " ");
                continue;
            }
            b'\\' => scanner.skip_escaped(),
            b'"' | b'\'' if scanner.eat(&[byte; 2]) => {
                scanner.skip_string(&[byte; 3], true)?;
                cut(cuts, after + 2..scanner.at - 3, " ");
            }
            b'"' | b'\'' => scanner.skip_string(&[byte], false)?,
            b'(' | b'[' | b'{' => {
                opened = if depth == 0 { after } else { opened };
                depth += 1;
            }
            b')' | b']' | b'}' => {
                depth = depth.checked_sub(1)?;
                if depth == 0 {
                    cut(cuts, opened..after - 1, "_");
                }
            }
            _ => {}
        }
        code_end = scanner.at;
    }
    (depth == 0).then_some(code_end)
}
