//! Writes deflate blocks (RFC 1951), each in the smallest of the three forms.

use super::huffman::Code;
use super::matcher::Token;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol and the raw bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    id: usize,
    extra: usize,
    extra_bits: u32,
}

impl Symbol {
    fn plain(id: usize) -> Self {
        Self { id, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances are small floating-point numbers with `precision` bits of mantissa.
    fn scaled(first_id: usize, value: usize, precision: u32) -> Self {
        let extra_bits = (value | 1).ilog2().saturating_sub(precision);
        let id = first_id + ((extra_bits as usize) << precision) + (value >> extra_bits);
        Self { id, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }

    /// The token's symbol in the literal alphabet, and in the distance alphabet if it has one.
    fn of(token: Token) -> (Self, Option<Self>) {
        match token {
            Token::Literal(byte) => (Self::plain(byte.into()), None),
            Token::Copy { length, distance } => {
                let length = match length {
                    258 => Self::plain(285),
                    _ => Self::scaled(257, usize::from(length) - 3, 2),
                };
                (length, Some(Self::scaled(0, usize::from(distance) - 1, 1)))
            }
        }
    }
}

/// How a dynamic block describes its two codes.
struct CodeTable {
    runs: Vec<Symbol>,
    code: Code,
    listed_lengths: usize,
}

impl CodeTable {
    fn new(literals: &Code, distances: &Code) -> Self {
        let lengths = [&literals.lengths[..], &distances.lengths[..]].concat();
        let mut runs = Vec::new();
        for run in lengths.chunk_by(|a, b| a == b) {
            let once = Symbol::plain(run[0].into());
            let mut left = run.len();
            if once.id != 0 {
                runs.push(once);
                left -= 1;
            }
            while left >= 3 {
                let (id, least, most, extra_bits) = match (once.id, left) {
                    (0, 11..) => (18, 11, 138, 7),
                    (0, _) => (17, 3, 10, 3),
                    _ => (16, 3, 6, 2),
                };
                let count = left.min(most);
                runs.push(Symbol { id, extra: count - least, extra_bits });
                left -= count;
            }
            runs.extend(std::iter::repeat_n(once, left));
        }
        let mut counts = [0; 19];
        for run in &runs {
            counts[run.id] += 1;
        }
        let last_used = LENGTH_CODE_ORDER.iter().rposition(|&id| counts[id] > 0).unwrap_or(0);
        Self { runs, code: Code::optimal(&counts, 7), listed_lengths: (last_used + 1).max(4) }
    }

    fn bits(&self) -> usize {
        let run_bits =
            |run: &Symbol| usize::from(self.code.lengths[run.id]) + run.extra_bits as usize;
        14 + 3 * self.listed_lengths + self.runs.iter().map(run_bits).sum::<usize>()
    }
}

pub(super) struct Writer {
    out: Vec<u8>,
    held: u64,
    held_bits: u32,
}

impl Writer {
    pub fn new(out: Vec<u8>) -> Self {
        Self { out, held: 0, held_bits: 0 }
    }

    /// Returns the bytes, which are whole only after a stored block, since that ends on a byte
    /// boundary.
    pub fn into_bytes(self) -> Vec<u8> {
        self.out
    }

    pub fn stored(&mut self, bytes: &[u8], is_last: bool) {
        self.bits(is_last.into(), 3);
        self.bits(0, (8 - self.held_bits) % 8);
        let length = bytes.len() as u16;
        self.out.extend(length.to_le_bytes());
        self.out.extend((!length).to_le_bytes());
        self.out.extend(bytes);
    }

    pub fn smallest(&mut self, tokens: &[Token], source: Option<&[u8]>) {
        let (mut literal_counts, mut distance_counts) = (vec![0; 286], vec![0; 30]);
        let mut extra_bits = 0;
        literal_counts[END_OF_BLOCK] = 1;
        for (literal, distance) in tokens.iter().copied().map(Symbol::of) {
            literal_counts[literal.id] += 1;
            if let Some(distance) = distance {
                distance_counts[distance.id] += 1;
                extra_bits += (literal.extra_bits + distance.extra_bits) as usize;
            }
        }
        for counts in [&mut literal_counts, &mut distance_counts] {
            counts.truncate(counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1));
            if counts.is_empty() {
                // A code needs a symbol, and this one is priced as if it occurred.
                counts.push(1);
            }
        }
        let cost = |(literals, distances): &(Code, Code)| {
            3 + extra_bits + literals.cost(&literal_counts) + distances.cost(&distance_counts)
        };

        let fixed = fixed_codes();
        let dynamic = (Code::optimal(&literal_counts, 15), Code::optimal(&distance_counts, 15));
        let table = CodeTable::new(&dynamic.0, &dynamic.1);
        let (fixed_bits, dynamic_bits) = (cost(&fixed), cost(&dynamic) + table.bits());
        if let Some(source) = source
            && source.len() <= usize::from(u16::MAX)
            && (source.len() + 5) * 8 < fixed_bits.min(dynamic_bits)
        {
            self.stored(source, false);
        } else if dynamic_bits < fixed_bits {
            self.bits(0b100, 3);
            self.bits(literal_counts.len() - 257, 5);
            self.bits(distance_counts.len() - 1, 5);
            self.code_table(&table);
            self.tokens(tokens, &dynamic);
        } else {
            self.bits(0b010, 3);
            self.tokens(tokens, &fixed);
        }
    }

    fn code_table(&mut self, table: &CodeTable) {
        self.bits(table.listed_lengths - 4, 4);
        for &id in &LENGTH_CODE_ORDER[..table.listed_lengths] {
            self.bits(table.code.lengths[id].into(), 3);
        }
        for &run in &table.runs {
            self.symbol(&table.code, run);
        }
    }

    fn tokens(&mut self, tokens: &[Token], (literals, distances): &(Code, Code)) {
        for (literal, distance) in tokens.iter().copied().map(Symbol::of) {
            self.symbol(literals, literal);
            if let Some(distance) = distance {
                self.symbol(distances, distance);
            }
        }
        self.symbol(literals, Symbol::plain(END_OF_BLOCK));
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.words[symbol.id].into(), code.lengths[symbol.id].into());
        self.bits(symbol.extra, symbol.extra_bits);
    }

    fn bits(&mut self, value: usize, count: u32) {
        self.held |= (value as u64) << self.held_bits;
        self.held_bits += count;
        while self.held_bits >= 8 {
            self.out.push(self.held as u8);
            self.held >>= 8;
            self.held_bits -= 8;
        }
    }
}

fn fixed_codes() -> (Code, Code) {
    let length = |symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    };
    (Code::from_lengths((0..288).map(length).collect()), Code::from_lengths(vec![5; 30]))
}
