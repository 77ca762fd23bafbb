//! Gathering lines into whole expressions.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

pub enum Input {
    Terminal {
        editor: Box<DefaultEditor>,
        /// The lines of a paste, which the editor gives all at once, that are still to be read.
        pasted: VecDeque<String>,
    },
    Pipe(io::Lines<io::StdinLock<'static>>),
}

impl Input {
    pub fn open() -> io::Result<Self> {
        if io::stdin().is_terminal() {
            let editor = DefaultEditor::new().map_err(io::Error::other)?;
            Ok(Self::Terminal { editor: Box::new(editor), pasted: VecDeque::new() })
        } else {
            Ok(Self::Pipe(io::stdin().lines()))
        }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal { .. })
    }

    /// The next entry, which goes on while a bracket is open or a line ends with a backslash.
    pub fn next_entry(&mut self) -> io::Result<Option<String>> {
        let (mut entry, mut brackets) = (String::new(), Brackets::default());
        loop {
            let line = match self.read_line(if entry.is_empty() { "> " } else { ". " }) {
                Ok(Some(line)) => line,
                Ok(None) => return Ok(Some(entry).filter(|entry| !entry.is_empty())),
                // Ctrl-C drops what was typed so far, or with nothing typed, leaves.
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                    return Ok((!entry.is_empty()).then(String::new));
                }
                Err(error) => return Err(error),
            };
            let line = orogen_text::without_mark(&line);
            let continued = line.strip_suffix('\\');
            entry.push_str(continued.unwrap_or(line));
            if !brackets.open_after(line) && continued.is_none() {
                if let Self::Terminal { editor, .. } = self {
                    editor.add_history_entry(&entry).map_err(io::Error::other)?;
                }
                return Ok(Some(entry));
            }
            entry.push('\n');
        }
    }

    fn read_line(&mut self, prompt: &str) -> io::Result<Option<String>> {
        match self {
            Self::Pipe(lines) => lines.next().transpose(),
            Self::Terminal { pasted, .. } if !pasted.is_empty() => Ok(pasted.pop_front()),
            Self::Terminal { editor, pasted } => match editor.readline(prompt) {
                Ok(text) => {
                    pasted.extend(text.lines().map(String::from));
                    Ok(Some(pasted.pop_front().unwrap_or_default()))
                }
                Err(ReadlineError::Eof) => Ok(None),
                Err(ReadlineError::Interrupted) => Err(io::ErrorKind::Interrupted.into()),
                Err(error) => Err(io::Error::other(error)),
            },
        }
    }
}

/// The brackets and quotes that are open, innermost last.
#[derive(Default)]
struct Brackets(Vec<u8>);

impl Brackets {
    /// Whether more lines must follow this one. A quote cannot go on, so there the parser takes over.
    fn open_after(&mut self, line: &str) -> bool {
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            let mut taken = 1;
            match (self.0.last() == Some(&b'"'), rest) {
                (true, [b'\\', _, ..] | [b'$', b'$', ..] | [b'%', b'%', ..]) => taken = 2,
                (true, [b'$' | b'%', b'{', ..]) => {
                    self.0.push(b'{');
                    taken = 2;
                }
                (true, [b'"', ..]) | (false, [b')' | b']' | b'}', ..]) => _ = self.0.pop(),
                (false, [open @ (b'"' | b'(' | b'[' | b'{'), ..]) => self.0.push(*open),
                (false, [b'#', ..] | [b'/', b'/', ..]) => break,
                (false, [b'/', b'*', ..]) => {
                    let end = rest.windows(2).skip(2).position(|pair| pair == b"*/");
                    taken = end.map_or(rest.len(), |at| at + 4);
                }
                _ => {}
            }
            rest = &rest[taken..];
        }
        self.0.last().is_some_and(|open| *open != b'"')
    }
}
