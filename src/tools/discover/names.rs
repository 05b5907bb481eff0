//! The only text that passes from a transcript to the report: programs' names and files' paths.

use crate::system::secrets;

/// Programs whose next word is a subcommand. For any other it may be the user's data.
const WITH_SUBCOMMANDS: &[&str] = &[
    "apt",
    "aws",
    "az",
    "bazel",
    "brew",
    "bun",
    "bundle",
    "cargo",
    "composer",
    "conda",
    "deno",
    "docker",
    "dotnet",
    "flutter",
    "gcloud",
    "gh",
    "git",
    "glab",
    "go",
    "helm",
    "kubectl",
    "mise",
    "mix",
    "npm",
    "pip",
    "pip3",
    "pnpm",
    "podman",
    "poetry",
    "swift",
    "terraform",
    "uv",
    "yarn",
];

const LONGEST_WORD: usize = 32;

/// A command's program, without its folder, and its subcommand. Nothing, if that is no plain name.
pub fn command(words: &[String]) -> Option<String> {
    let program = words.first()?.rsplit('/').next()?;
    let is_plain = |word: &str, allowed: fn(char) -> bool| {
        word.len() <= LONGEST_WORD
            && word.starts_with(char::is_alphanumeric)
            && word.chars().all(allowed)
            && secrets::mask(word).1 == 0
    };
    if !is_plain(program, |it| it.is_alphanumeric() || "._-+".contains(it)) {
        return None;
    }
    let subcommand = words.get(1).filter(|word| {
        WITH_SUBCOMMANDS.contains(&program)
            && is_plain(word, |it| it.is_ascii_lowercase() || it == '-')
    });
    Some(subcommand.map_or_else(|| program.to_owned(), |word| format!("{program} {word}")))
}

/// A path without secrets, as a glob that matches it. Whatever could steer a terminal, a glob or a
/// KDL string becomes `?`.
pub fn file(path: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "/._-+@ ".contains(it);
    secrets::mask(path).0.replace(|it| !is_plain(it), "?")
}
