//! Running the binary.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{file_of, json_lines, succeeds, wait_until};

/// With the scratch files that it reads.
pub struct Anyorder(Command, Vec<NamedTempFile>);

/// Commands that run no model, or choose their own device.
const WITHOUT_DEVICE: [&str; 7] =
    ["serve", "share", "merge", "report", "data", "devices", "--help"];

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
}

pub fn binary() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("anyorder")
}

/// `words` are split at spaces.
pub fn anyorder(words: &str) -> Anyorder {
    Anyorder(Command::new(binary()), Vec::new()).words(words)
}

impl Anyorder {
    /// Another copy of the binary, which runs in `folder`.
    pub fn at(binary: &Path, folder: &Path) -> Self {
        let mut command = Command::new(binary);
        command.current_dir(folder);
        Self(command, Vec::new())
    }

    /// Has bash run `script`, in which `"$@"` is this command.
    pub fn in_shell(self, script: &str) -> Self {
        let mut shell = Command::new("bash");
        shell.args(["-c", script, "bash"]).arg(self.0.get_program()).args(self.0.get_args());
        shell.envs(self.0.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self(shell, self.1)
    }

    pub fn words(self, words: &str) -> Self {
        self.arguments(words.split_whitespace())
    }

    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn path(self, flag: &str, path: impl AsRef<Path>) -> Self {
        self.words(flag).arguments([path.as_ref()])
    }

    /// Gives `rows` as a file of JSON Lines.
    pub fn rows(self, flag: &str, rows: &[Value]) -> Self {
        let file = file_of(rows);
        let mut command = self.path(flag, &file);
        command.1.push(file);
        command
    }

    pub fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Tests mean the CPU unless they name a device, whatever this machine has.
    fn command(&mut self) -> &mut Command {
        let settles =
            |word: &OsStr| word == "--device" || WITHOUT_DEVICE.map(OsStr::new).contains(&word);
        if !self.0.get_args().any(settles) {
            self.0.args(["--device", "cpu"]);
        }
        &mut self.0
    }

    /// The error is the message of a failure with exit status 1. A panic fails the test.
    #[track_caller]
    pub fn finish(mut self) -> Result<Finished, String> {
        let output = self.command().output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        match output.status.code() {
            Some(0) => Ok(Finished { stdout, stderr }),
            Some(1) => Err(stderr),
            _ => panic!("{:?} ended with {}: {stderr}", self.0, output.status),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Finished {
        self.finish().unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Vec<Value> {
        json_lines(&self.words("--json").succeeds().stdout)
    }

    #[track_caller]
    pub fn fails_with(self, cause: &str) {
        let message =
            self.finish().err().unwrap_or_else(|| panic!("it succeeded, in spite of: {cause}"));
        assert!(message.contains(cause), "`{cause}` is not in: {message}");
    }

    /// Presses Ctrl-C once `is_time`, and returns standard error.
    pub fn interrupt_when(mut self, is_time: impl Fn() -> bool) -> String {
        let child = self.command().stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(is_time);
        succeeds(Command::new("bash").args(["-c", &format!("kill -INT {}", child.id())]));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn start(mut self) -> Running {
        Running::start(self.command())
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    /// This is a file, because the process would block on a pipe that nobody reads.
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; scripts/test installs what is needed")
        });
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child, stderr }
    }

    /// Waits for a line of output that holds `marker`, and returns what follows it.
    #[track_caller]
    pub fn text_after(&mut self, marker: &str) -> String {
        let mut passed = Vec::new();
        for line in (&mut self.stdout).lines() {
            let line = line.unwrap();
            if let Some((_, text)) = line.split_once(marker) {
                return text.to_owned();
            }
            passed.push(line);
        }
        let status = self.child.wait().unwrap();
        let stderr = fs::read(self.stderr.path()).unwrap();
        panic!(
            "the process ended ({status}) without printing `{marker}`\nstdout:\n{}\nstderr:\n{}",
            passed.join("\n"),
            String::from_utf8_lossy(&stderr)
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
