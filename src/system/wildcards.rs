//! Expands a glob the way a shell would, within limits that keep the hook quick.

use std::fs;
use std::path::PathBuf;

use globset::GlobBuilder;

const MOST_ENTRIES_SEEN: usize = 50_000;
const MOST_MATCHES: usize = 2_000;

/// The existing paths that match an absolute glob, sorted.
pub fn expand(glob: &str) -> Vec<PathBuf> {
    let mut unseen = MOST_ENTRIES_SEEN;
    let mut paths = vec![PathBuf::from("/")];
    for part in glob.split('/').filter(|part| !part.is_empty()) {
        if !part.contains(['*', '?', '[', '\\']) {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let Ok(glob) = GlobBuilder::new(part).backslash_escape(true).build() else {
            return Vec::new();
        };
        let matcher = glob.compile_matcher();
        let entries =
            paths.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        paths = (entries.take(unseen).inspect(|_| unseen -= 1))
            .filter(|entry| {
                let name = entry.file_name();
                (part.starts_with('.') || !name.as_encoded_bytes().starts_with(b"."))
                    && matcher.is_match(name)
            })
            .map(|entry| entry.path())
            .take(MOST_MATCHES)
            .collect();
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    paths.sort();
    paths
}
