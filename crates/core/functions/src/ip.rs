//! IP addresses and prefixes.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

/// An IPv4 or IPv6 address.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub bits: u128,
    /// 32 or 128.
    pub width: u32,
}

/// A network in CIDR notation.
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    pub first: Address,
    pub length: u32,
}

/// The number whose lowest `count` bits are set.
pub(crate) fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

fn field(text: &str, radix: u32, most: u32) -> Option<u32> {
    u32::from_str_radix(text, radix).ok().filter(|&value| value <= most && !text.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<u32> {
    let mut fields = text.split('.');
    let bits = (0..4).try_fold(0, |bits, _| Some(bits << 8 | field(fields.next()?, 10, 255)?))?;
    fields.next().is_none().then_some(bits)
}

/// The 16-bit groups on one side of `::`. Only the address's end may be in dotted form.
fn parse_groups(text: &str, is_end: bool) -> Option<Vec<u32>> {
    let mut groups = Vec::new();
    let mut fields = text.split(':').filter(|_| !text.is_empty()).peekable();
    while let Some(next) = fields.next() {
        if is_end && fields.peek().is_none() && next.contains('.') {
            let bits = parse_v4(next)?;
            groups.extend([bits >> 16, bits & 0xffff]);
        } else {
            groups.push(field(next, 16, 0xffff)?);
        }
    }
    Some(groups)
}

fn parse_v6(text: &str) -> Option<u128> {
    let groups = match text.split_once("::") {
        None => parse_groups(text, true).filter(|groups| groups.len() == 8)?,
        Some((head, tail)) => {
            let (head, tail) = (parse_groups(head, false)?, parse_groups(tail, true)?);
            let zeros = 7usize.checked_sub(head.len() + tail.len())? + 1;
            [head, vec![0; zeros], tail].concat()
        }
    };
    Some(groups.into_iter().fold(0, |bits, group| bits << 16 | u128::from(group)))
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match parse_v4(text) {
            Some(bits) => Self { bits: bits.into(), width: 32 },
            None => Self { bits: parse_v6(text)?, width: 128 },
        })
    }

    /// An IPv4 address embedded as `::ffff:a.b.c.d` is that IPv4 address.
    pub fn unmapped(self) -> Self {
        if self.bits >> 32 == 0xffff {
            Self { bits: self.bits & low_bits(32), width: 32 }
        } else {
            self
        }
    }
}

impl Prefix {
    /// Host bits are dropped.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let mut first = Address::parse(address)?;
        let length = field(length, 10, first.width)?;
        first.bits &= !low_bits(first.width - length);
        Some(Self { first, length })
    }

    pub fn host_mask(&self) -> u128 {
        low_bits(self.first.width - self.length)
    }

    pub fn last(&self) -> Address {
        self.address(self.first.bits | self.host_mask())
    }

    /// Another address of the same family.
    pub fn address(&self, bits: u128) -> Address {
        Address { bits, width: self.first.width }
    }

    pub fn unmapped(self) -> Self {
        let first = self.first.unmapped();
        Self { first, length: self.length.saturating_sub(self.first.width - first.width) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unmapped() {
            Self { bits, width: 32 } => Ipv4Addr::from_bits(bits as u32).fmt(f),
            Self { bits, .. } => Ipv6Addr::from_bits(bits).fmt(f),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first, length } = self.unmapped();
        write!(f, "{first}/{length}")
    }
}
