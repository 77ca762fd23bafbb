//! Indentation, and the alignment of equals signs and trailing comments.

use unicode_segmentation::UnicodeSegmentation;

use super::{Word, spacing};
use crate::lexer::TokenKind;

const INDENT: usize = 2;

/// A heredoc, with all its text, is part of the line that opens it.
struct Line<'w, 'a> {
    words: &'w mut [Word<'a>],
    /// The index of the equals sign, if the value after it ends on this line.
    assign: Option<usize>,
    /// The index of a comment that ends a line with code on it.
    comment: Option<usize>,
}

pub(super) fn arrange(words: &mut [Word]) {
    let mut lines: Vec<Line> = words.split_inclusive_mut(Word::ends_line).map(Line::new).collect();
    let mut indentation = Indentation::default();
    for line in &mut lines {
        spacing::separate(line.words);
        if line.words[0].kind != TokenKind::Newline {
            line.words[0].spaces_before = INDENT * indentation.level_of(line.net_brackets());
        }
    }
    align(&mut lines, |line| line.assign);
    align(&mut lines, |line| line.comment);
}

impl<'w, 'a> Line<'w, 'a> {
    fn new(words: &'w mut [Word<'a>]) -> Self {
        let comment = Some(words.len() - 1)
            .filter(|&last| last > 0 && words[last].kind == TokenKind::Comment);
        let assign = (1..words.len()).find(|&index| words[index].kind == TokenKind::Assign);
        let assign = assign.filter(|&index| net_brackets(&words[index..]) == 0);
        Self { words, assign, comment }
    }

    /// Brackets from the opening of a heredoc on do not count.
    fn net_brackets(&self) -> isize {
        let head = &self.words[..self.assign.unwrap_or(self.words.len())];
        net_brackets(
            &head[..head
                .iter()
                .position(|word| word.kind == TokenKind::OpenHeredoc)
                .unwrap_or(head.len())],
        )
    }

    fn width_before(&self, index: usize) -> usize {
        let width = |word: &Word| {
            word.spaces_before + String::from_utf8_lossy(&word.bytes).graphemes(true).count()
        };
        self.words[..index].iter().map(width).sum()
    }
}

fn net_brackets(words: &[Word]) -> isize {
    words.iter().map(Word::bracket_change).sum()
}

/// A line indents what follows by one level however many brackets it opens. This holds, for each level, how
/// many of those are still open.
#[derive(Default)]
struct Indentation(Vec<isize>);

impl Indentation {
    fn level_of(&mut self, net_brackets: isize) -> usize {
        let mut to_close = -net_brackets;
        while to_close > 0
            && let Some(open) = self.0.pop()
        {
            if open > to_close {
                self.0.push(open - to_close);
            }
            to_close -= open;
        }
        let level = self.0.len();
        if net_brackets > 0 {
            self.0.push(net_brackets);
        }
        level
    }
}

/// In each run of lines that have the word that `column` picks, puts those words under each other.
fn align(lines: &mut [Line], column: fn(&Line) -> Option<usize>) {
    for run in lines.split_mut(|line| column(line).is_none()) {
        let cells: Vec<(usize, usize)> = run
            .iter()
            .filter_map(|line| column(line).map(|index| (index, line.width_before(index))))
            .collect();
        let widest = cells.iter().map(|(_, width)| *width).max().unwrap_or(0);
        for (line, (index, width)) in run.iter_mut().zip(cells) {
            line.words[index].spaces_before = widest - width + 1;
        }
    }
}
