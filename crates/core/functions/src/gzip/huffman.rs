//! Length-limited Huffman codes.

/// A canonical prefix code. Unused symbols have length zero.
pub(super) struct Code {
    pub lengths: Vec<u8>,
    /// Bit-reversed, ready to be written from the lowest bit.
    pub words: Vec<u16>,
}

impl Code {
    pub fn from_lengths(lengths: Vec<u8>) -> Self {
        let mut words = vec![0; lengths.len()];
        let mut next = 0u32;
        for length in 1..=15 {
            for (word, _) in words.iter_mut().zip(&lengths).filter(|(_, l)| **l == length) {
                *word = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    /// The cheapest code with no word above `max_length` bits, by package-merge.
    ///
    /// Ties decide the output: a package goes before a symbol of equal weight, and among symbols
    /// of equal weight the higher one gets the shorter word.
    pub fn optimal(counts: &[usize], max_length: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|&s| counts[s] > 0).collect();
        symbols.sort_by_key(|&s| counts[s]);
        let mut lengths = vec![0; counts.len()];
        if let [only] = symbols[..] {
            lengths[only] = 1;
        }
        // Each row holds (weight, is a symbol), lightest first.
        let mut rows: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..max_length.min(symbols.len().saturating_sub(1)) {
            let below = rows.last().map_or(&[][..], Vec::as_slice);
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut row: Vec<_> =
                packages.chain(symbols.iter().map(|&s| (counts[s], true))).collect();
            row.sort();
            rows.push(row);
        }
        let mut taken = 2 * symbols.len().saturating_sub(1);
        for row in rows.iter().rev() {
            let leaves = row.iter().take(taken).filter(|(_, is_symbol)| *is_symbol).count();
            for &symbol in &symbols[..leaves] {
                lengths[symbol] += 1;
            }
            taken = 2 * (taken - leaves);
        }
        Self::from_lengths(lengths)
    }

    /// The bits that symbols with these counts take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }
}
