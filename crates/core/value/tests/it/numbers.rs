use orogen_value::{Number, NumberError};

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

#[test]
fn text_styles_follow_go() {
    for (text, style, digits, expected) in [
        ("1234.5678", 'e', Some(2), "1.23e+03"),
        ("0.000012", 'E', None, "1.2E-05"),
        ("2.5", 'f', Some(0), "2"),
        ("9.996", 'f', Some(2), "10.00"),
        ("0.001", 'f', Some(1), "0.0"),
        ("1e12", 'g', Some(10), "1e+12"),
        ("1234567890", 'g', Some(10), "1234567890"),
        ("0.0001", 'g', None, "0.0001"),
        ("-0", 'g', None, "-0"),
        ("0", 'e', Some(1), "0.0e+00"),
    ] {
        assert_eq!(number(text).to_text(style, digits), expected);
    }
}

#[test]
fn equality_goes_by_the_text_and_order_by_the_bits() {
    let float = Number::from_f64(0.1).unwrap();
    assert_eq!(float, number("0.1"));
    assert!(float.compare(&number("0.1")).is_gt());
}

#[test]
fn whole_numbers_convert_only_when_they_fit() {
    assert_eq!(number("-9223372036854775808").to_i64(), Some(i64::MIN));
    assert_eq!(number("9223372036854775808").to_i64(), None);
    assert_eq!(number("18446744073709551615").to_u64(), Some(u64::MAX));
    assert_eq!(number("1.5").to_i64(), None);
    assert_eq!(number("-0").to_usize(), Some(0));
}

#[test]
fn absurd_magnitudes_are_refused() {
    for text in ["1e999999999", "1e-200000", "1p9223372036854775807"] {
        assert_eq!(Number::parse(text), Err(NumberError::Range));
    }
}
