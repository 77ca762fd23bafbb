//! The encodings that Terraform and OpenTofu support, under their IANA names and aliases.

use encoding_rs as web;

use super::Charset::{self, *};
use super::code_pages as pages;

/// Each row's names are separated by spaces.
static CHARSETS: &[(&str, Charset)] = &[
    ("UTF-8 csUTF8", MultiByte(&web::UTF_8_INIT)),
    ("UTF-16 csUTF16", Utf16 { big_endian: true, with_mark: true }),
    ("UTF-16BE csUTF16BE", Utf16 { big_endian: true, with_mark: false }),
    ("UTF-16LE csUTF16LE", Utf16 { big_endian: false, with_mark: false }),
    (
        "US-ASCII us ANSI_X3.4-1968 ANSI_X3.4-1986 iso-ir-6 ISO_646.irv:1991 ISO646-US IBM367 cp367 csASCII",
        Table(""),
    ),
    (
        "ISO-8859-1 ISO_8859-1 ISO_8859-1:1987 iso-ir-100 latin1 l1 IBM819 CP819 csISOLatin1",
        WithControls(&web::WINDOWS_1252_INIT),
    ),
    (
        "ISO-8859-2 ISO_8859-2 ISO_8859-2:1987 iso-ir-101 latin2 l2 csISOLatin2",
        SingleByte(&web::ISO_8859_2_INIT),
    ),
    (
        "ISO-8859-3 ISO_8859-3 ISO_8859-3:1988 iso-ir-109 latin3 l3 csISOLatin3",
        SingleByte(&web::ISO_8859_3_INIT),
    ),
    (
        "ISO-8859-4 ISO_8859-4 ISO_8859-4:1988 iso-ir-110 latin4 l4 csISOLatin4",
        SingleByte(&web::ISO_8859_4_INIT),
    ),
    (
        "ISO-8859-5 ISO_8859-5 ISO_8859-5:1988 iso-ir-144 cyrillic csISOLatinCyrillic",
        SingleByte(&web::ISO_8859_5_INIT),
    ),
    (
        "ISO-8859-6 ISO_8859-6 ISO_8859-6:1987 iso-ir-127 ECMA-114 ASMO-708 arabic csISOLatinArabic",
        SingleByte(&web::ISO_8859_6_INIT),
    ),
    (
        "ISO-8859-6-E ISO_8859-6-E csISO88596E ISO-8859-6-I ISO_8859-6-I csISO88596I",
        SingleByte(&web::ISO_8859_6_INIT),
    ),
    (
        "ISO-8859-7 ISO_8859-7 ISO_8859-7:1987 iso-ir-126 ELOT_928 ECMA-118 greek greek8 csISOLatinGreek",
        SingleByte(&web::ISO_8859_7_INIT),
    ),
    (
        "ISO-8859-8 ISO_8859-8 ISO_8859-8:1988 iso-ir-138 hebrew csISOLatinHebrew",
        SingleByte(&web::ISO_8859_8_INIT),
    ),
    (
        "ISO-8859-8-E ISO_8859-8-E csISO88598E ISO-8859-8-I ISO_8859-8-I csISO88598I",
        SingleByte(&web::ISO_8859_8_INIT),
    ),
    (
        "ISO-8859-9 ISO_8859-9 ISO_8859-9:1989 iso-ir-148 latin5 l5 csISOLatin5",
        WithControls(&web::WINDOWS_1254_INIT),
    ),
    (
        "ISO-8859-10 ISO_8859-10:1992 iso-ir-157 latin6 l6 csISOLatin6",
        SingleByte(&web::ISO_8859_10_INIT),
    ),
    ("ISO-8859-13 csISO885913", SingleByte(&web::ISO_8859_13_INIT)),
    (
        "ISO-8859-14 ISO_8859-14 ISO_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic csISO885914",
        SingleByte(&web::ISO_8859_14_INIT),
    ),
    ("ISO-8859-15 ISO_8859-15 Latin-9 csISO885915", SingleByte(&web::ISO_8859_15_INIT)),
    (
        "ISO-8859-16 ISO_8859-16 ISO_8859-16:2001 iso-ir-226 latin10 l10 csISO885916",
        SingleByte(&web::ISO_8859_16_INIT),
    ),
    ("KOI8-R csKOI8R", SingleByte(&web::KOI8_R_INIT)),
    ("KOI8-U csKOI8U", SingleByte(&web::KOI8_U_INIT)),
    ("macintosh mac csMacintosh", SingleByte(&web::MACINTOSH_INIT)),
    ("windows-874 cswindows874", SingleByte(&web::WINDOWS_874_INIT)),
    ("windows-1250 cswindows1250", SingleByte(&web::WINDOWS_1250_INIT)),
    ("windows-1251 cswindows1251", SingleByte(&web::WINDOWS_1251_INIT)),
    ("windows-1252 cswindows1252", SingleByte(&web::WINDOWS_1252_INIT)),
    ("windows-1253 cswindows1253", SingleByte(&web::WINDOWS_1253_INIT)),
    ("windows-1254 cswindows1254", SingleByte(&web::WINDOWS_1254_INIT)),
    ("windows-1255 cswindows1255", SingleByte(&web::WINDOWS_1255_INIT)),
    ("windows-1256 cswindows1256", SingleByte(&web::WINDOWS_1256_INIT)),
    ("windows-1257 cswindows1257", SingleByte(&web::WINDOWS_1257_INIT)),
    ("windows-1258 cswindows1258", SingleByte(&web::WINDOWS_1258_INIT)),
    (
        "IBM037 cp037 ebcdic-cp-us ebcdic-cp-ca ebcdic-cp-wt ebcdic-cp-nl csIBM037",
        Table(pages::IBM037),
    ),
    ("IBM437 cp437 437 csPC8CodePage437", Table(pages::IBM437)),
    ("IBM850 cp850 850 csPC850Multilingual", Table(pages::IBM850)),
    ("IBM852 cp852 852 csPCp852", Table(pages::IBM852)),
    ("IBM855 cp855 855 csIBM855", Table(pages::IBM855)),
    ("IBM00858 CCSID00858 CP00858 PC-Multilingual-850+euro csIBM00858", Table(pages::IBM00858)),
    ("IBM860 cp860 860 csIBM860", Table(pages::IBM860)),
    ("IBM862 cp862 862 csPC862LatinHebrew", Table(pages::IBM862)),
    ("IBM863 cp863 863 csIBM863", Table(pages::IBM863)),
    ("IBM865 cp865 865 csIBM865", Table(pages::IBM865)),
    ("IBM866 cp866 866 csIBM866", SingleByte(&web::IBM866_INIT)),
    ("IBM1047 IBM-1047 csIBM1047", Table(pages::IBM1047)),
    ("IBM01140 CCSID01140 CP01140 ebcdic-us-37+euro csIBM01140", Table(pages::IBM01140)),
    ("GBK CP936 MS936 windows-936 csGBK", MultiByte(&web::GBK_INIT)),
    ("GB18030 csGB18030", MultiByte(&web::GB18030_INIT)),
    ("HZ-GB-2312", Hz),
    ("Big5 csBig5", MultiByte(&web::BIG5_INIT)),
    ("Shift_JIS MS_Kanji csShiftJIS", MultiByte(&web::SHIFT_JIS_INIT)),
    (
        "EUC-JP Extended_UNIX_Code_Packed_Format_for_Japanese csEUCPkdFmtJapanese",
        MultiByte(&web::EUC_JP_INIT),
    ),
    ("ISO-2022-JP csISO2022JP", Iso2022Jp),
    ("EUC-KR csEUCKR", MultiByte(&web::EUC_KR_INIT)),
];

impl Charset {
    pub fn named(name: &str) -> Option<Self> {
        let answers_to =
            |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name.trim()));
        CHARSETS.iter().find(|(names, _)| answers_to(names)).map(|&(_, charset)| charset)
    }
}
