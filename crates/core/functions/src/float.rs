//! `log` and `pow` in 64-bit floating point, rounded step by step as Terraform and OpenTofu do on
//! x86-64.
//!
//! The system's library is often more accurate, and so differs in the last digit. These use only
//! operations that IEEE 754 defines exactly, and give the same result on every machine.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

// MinGW's own rounds twice.
use libm::fma;

/// Splits a finite, non-zero number into a fraction in [0.5, 1) and a power of two.
fn split(x: f64) -> (f64, i64) {
    let (x, shift) = if x.is_subnormal() { (x * 2f64.powi(52), 52) } else { (x, 0) };
    let exponent = (x.to_bits() >> 52 & 0x7ff) as i64 - 1022 - shift;
    (f64::from_bits(x.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent)
}

/// `x` times a power of two, rounded once.
fn scale(x: f64, by: i64) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }
    let (fraction, exponent) = split(x);
    let exponent = (exponent + by).clamp(-1100, 1100) as i32;
    fraction * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The natural logarithm, by fdlibm's polynomial.
pub(crate) fn ln(x: f64) -> f64 {
    const LN2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
    const LN2_LOW: f64 = f64::from_bits(0x3dea_39ef_3579_3c76);
    const TERMS: [u64; 7] = [
        0x3fe5_5555_5555_5593,
        0x3fd9_9999_9997_fa04,
        0x3fd2_4924_9422_9359,
        0x3fcc_71c5_1d8e_78af,
        0x3fc7_4664_96cb_03de,
        0x3fc3_9a09_d078_c69f,
        0x3fc2_f112_df3e_5244,
    ];
    if x <= 0.0 || !x.is_finite() {
        return x.ln();
    }
    let (fraction, exponent) = match split(x) {
        (fraction, exponent) if fraction < FRAC_1_SQRT_2 => (fraction * 2.0, exponent - 1),
        parts => parts,
    };
    let (f, k, terms) = (fraction - 1.0, exponent as f64, TERMS.map(f64::from_bits));
    let s = f / (2.0 + f);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let odd = s2 * (terms[0] + s4 * (terms[2] + s4 * (terms[4] + s4 * terms[6])));
    let even = s4 * (terms[1] + s4 * (terms[3] + s4 * terms[5]));
    let half_square = 0.5 * f * f;
    k * LN2_HIGH - ((half_square - (s * (half_square + (odd + even)) + k * LN2_LOW)) - f)
}

/// Shibata's method: a Taylor series on a sixteenth of the reduced argument, squared four times.
fn exp(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693_147_180_559_663;
    const LN2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    let k = (x * LOG2_E).round_ties_even();
    let reduced = fma(-k, LN2_LOW, fma(-k, LN2_HIGH, x)) / 16.0;
    let factorials = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let series = factorials.iter().fold(1.0 / 40320.0, |sum, n| fma(sum, reduced, 1.0 / n));
    let less_one = (0..3).fold(reduced * series, |y, _| y * (y + 2.0));
    scale(fma(less_one, less_one + 2.0, 1.0), k as i64)
}

pub(crate) fn pow(base: f64, power: f64) -> f64 {
    let is_edge = |x: f64| x == 0.0 || x == 1.0 || !x.is_finite();
    let (mut whole, mut fraction) = (power.abs().trunc(), power.abs().fract());
    if is_edge(base) || is_edge(power) || (base < 0.0 && fraction != 0.0) || whole >= 2f64.powi(63)
    {
        return base.powf(power);
    } else if power.abs() == 0.5 {
        return if power > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1.0, fraction - 1.0);
    }
    // Square and multiply, with the powers of two kept apart so that nothing overflows early.
    let (mut result, mut twos) = (if fraction == 0.0 { 1.0 } else { exp(fraction * ln(base)) }, 0);
    let (mut square, mut square_twos) = split(base);
    let mut remaining = whole as u64;
    while remaining != 0 {
        if square_twos.abs() > 4096 {
            twos += square_twos;
            break;
        }
        if remaining & 1 == 1 {
            result *= square;
            twos += square_twos;
        }
        let (next, carry) = split(square * square);
        (square, square_twos) = (next, 2 * square_twos + carry);
        remaining >>= 1;
    }
    if power < 0.0 { scale(1.0 / result, -twos) } else { scale(result, twos) }
}
