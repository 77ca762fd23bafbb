//! Finds repeats: hash chains over four bytes, with one step of lazy matching.

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
const HASH_BITS: u32 = 17;
const TOKENS_PER_BLOCK: usize = 1 << 14;
/// A match this long is taken without trying the next position.
const LAZY_LENGTH: usize = 16;
/// A match this long ends the search.
const NICE_LENGTH: usize = 128;
const MAX_CANDIDATES: usize = 128;
/// The shortest match costs more than it saves when it lies further back.
const SHORT_MATCH_REACH: usize = 4096;
const NOWHERE: usize = usize::MAX;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Copy { length: u16, distance: u16 },
}

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
}

struct Chains<'a> {
    data: &'a [u8],
    newest: Vec<usize>,
    earlier: Vec<usize>,
}

impl Chains<'_> {
    /// Records `at`, and returns the last position before it with the same hash.
    fn insert(&mut self, at: usize) -> usize {
        let Some(&word) = self.data[at..].first_chunk() else {
            return NOWHERE;
        };
        let hash = u32::from_be_bytes(word).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let previous = std::mem::replace(&mut self.newest[hash as usize], at);
        self.earlier[at % WINDOW] = previous;
        previous
    }

    fn longest(&self, at: usize, mut candidate: usize, oldest: usize) -> Option<Match> {
        let ahead = &self.data[at..self.data.len().min(at + MAX_MATCH)];
        let enough = ahead.len().min(NICE_LENGTH);
        let mut best = None;
        let mut to_beat = MIN_MATCH - 1;
        for _ in 0..MAX_CANDIDATES {
            if !(oldest..at).contains(&candidate) {
                break;
            }
            let (behind, distance) = (&self.data[candidate..], at - candidate);
            if behind[to_beat] == ahead[to_beat] {
                let length = ahead.iter().zip(behind).take_while(|(a, b)| a == b).count();
                if length > to_beat && (length > MIN_MATCH || distance <= SHORT_MATCH_REACH) {
                    best = Some(Match { length, distance });
                    to_beat = length;
                    if length >= enough {
                        break;
                    }
                }
            }
            if distance == WINDOW {
                break;
            }
            candidate = self.earlier[candidate % WINDOW];
        }
        best
    }
}

/// Hands each block's tokens to `emit`, with the bytes they stand for if those may be stored raw.
///
/// Terraform and OpenTofu read through a buffer of two windows that slides by one. What has slid
/// out can be neither matched nor stored, so `buffer_start` follows it.
pub(super) fn tokenize(data: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut chains = Chains {
        data,
        newest: vec![NOWHERE; 1 << HASH_BITS],
        earlier: vec![NOWHERE; WINDOW.min(data.len())],
    };
    let mut tokens = Vec::new();
    let (mut buffer_start, mut block_start, mut at) = (0, 0, 0);
    // The byte before `at` while it is undecided, and the match that starts there.
    let mut pending: Option<Option<Match>> = None;
    while at < data.len() {
        let buffer_end = buffer_start + 2 * WINDOW;
        if buffer_end < data.len() && buffer_end - at < MIN_MATCH + MAX_MATCH {
            buffer_start += WINDOW;
        }
        let candidate = chains.insert(at);
        let held = pending.flatten();
        let held_length = held.map_or(MIN_MATCH - 1, |held| held.length);
        let found = (held_length < LAZY_LENGTH && data.len() - at > held_length)
            .then(|| chains.longest(at, candidate, buffer_start.max(at.saturating_sub(WINDOW))))
            .flatten();
        let covered = match held {
            Some(Match { length, distance }) if found.is_none_or(|new| new.length <= length) => {
                tokens.push(Token::Copy { length: length as u16, distance: distance as u16 });
                let end = at - 1 + length;
                for skipped in at + 1..end {
                    chains.insert(skipped);
                }
                (at, pending) = (end, None);
                end
            }
            _ => {
                if pending.replace(found).is_some() {
                    tokens.push(Token::Literal(data[at - 1]));
                }
                at += 1;
                at - 1
            }
        };
        if tokens.len() == TOKENS_PER_BLOCK {
            emit(&tokens, (block_start >= buffer_start).then(|| &data[block_start..covered]));
            tokens.clear();
            block_start = covered;
        }
    }
    if pending.is_some() {
        tokens.push(Token::Literal(data[at - 1]));
    }
    if !tokens.is_empty() {
        emit(&tokens, (block_start >= buffer_start).then(|| &data[block_start..]));
    }
}
