//! Keeping a file with this machine's paths out of a repository's commits.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::plan::{Plan, read_text};
use crate::system::files;

/// A git repository, seen from its main checkout.
pub struct Repository {
    /// The main checkout, which all its worktrees share.
    pub root: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    /// The repository around `folder`. The status line needs it, so this starts no process.
    pub fn around(folder: &Path) -> Option<Self> {
        let follow = |folder: &Path, name, prefix| {
            let text = read_text(&folder.join(name)).ok()??;
            Some(files::resolve(&folder.join(text.strip_prefix(prefix)?.trim())))
        };
        let checkout = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let own = follow(checkout, ".git", "gitdir:").unwrap_or_else(|| checkout.join(".git"));
        let git_dir = follow(&own, "commondir", "").unwrap_or(own);
        let main = git_dir.parent().filter(|_| git_dir.ends_with(".git"));
        Some(Self { root: main.unwrap_or(checkout).to_owned(), git_dir })
    }

    /// Makes git ignore `file` in this clone alone. A file that it already tracks is refused.
    pub fn ignore(&self, plan: &mut Plan, file: &Path) -> Result<()> {
        ensure!(
            !self.git_agrees(&["ls-files", "--error-unmatch"], &files::resolve(file)),
            "git tracks {}, and it would get this machine's paths; \
             untrack it with `git rm --cached`, or use --global",
            file.display()
        );
        let mut text = plan.read(&self.exclude_file())?.unwrap_or_default();
        let lines = exclude_lines(file);
        if text.contains(&lines) || self.git_agrees(&["check-ignore", "--quiet"], file) {
            return Ok(());
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        plan.write(&self.exclude_file(), Some(text + &lines))
    }

    /// Undoes [`Self::ignore`].
    pub fn stop_ignoring(&self, plan: &mut Plan, file: &Path) -> Result<()> {
        let (path, lines) = (self.exclude_file(), exclude_lines(file));
        if let Some(text) = plan.read(&path)?.filter(|text| text.contains(&lines))
            && !plan.restore(&path, |earlier| !earlier.unwrap_or_default().contains(&lines))?
        {
            plan.write(&path, Some(text.replace(&lines, "")))?;
        }
        Ok(())
    }

    fn exclude_file(&self) -> PathBuf {
        self.git_dir.join("info/exclude")
    }

    fn git_agrees(&self, question: &[&str], file: &Path) -> bool {
        let mut git = Command::new("git");
        git.current_dir(&self.root).args(question).arg("--").arg(file);
        git.output().is_ok_and(|output| output.status.success())
    }
}

/// By its name alone, so that it holds wherever a symlinked folder puts the file.
fn exclude_lines(file: &Path) -> String {
    format!("# Added by `tokenpolicy init`\n{}\n", file.file_name().unwrap_or_default().display())
}
