//! The custom constraints that need no cloud.

use std::net::IpAddr;

use crate::data::Data;
use crate::error::Violation;

type Check = fn(&str) -> Result<(), Violation>;

/// Finds the check that a custom constraint names.
pub(crate) fn check_named(name: &str) -> Option<Check> {
    Some(match name {
        "ip_addr" => ip_address,
        "ip_addr_or_auto" => |text| if text == "auto" { Ok(()) } else { ip_address(text) },
        "net_cidr" => cidr,
        "ip_or_cidr" => |text| if text.contains('/') { cidr(text) } else { ip_address(text) },
        "mac_addr" => mac_address,
        "dns_name" => dns_name,
        "rel_dns_name" => |text| {
            dns_name(text).and(demand(!text.ends_with('.'), "a DNS name without a final dot"))
        },
        "dns_domain" => |text| {
            let is_whole = text.is_empty() || text.ends_with('.');
            dns_name(text).and(demand(is_whole, "a DNS domain that ends with a dot"))
        },
        "iso_8601" => |text| {
            let is_time = jiff::fmt::temporal::Pieces::parse(text).is_ok();
            demand(is_time, "a time such as 2030-01-31T12:00:00Z")
        },
        "json_string" => |text| demand(Data::from_json(text).is_some(), "JSON"),
        _ => return None,
    })
}

fn demand(holds: bool, wanted: &str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation(format!("must be {wanted}"))) }
}

/// Adds a hint to a violation, if `text` has a common typing mistake.
fn with_typo_hint(result: Result<(), Violation>, text: &str) -> Result<(), Violation> {
    let slip = match () {
        () if text.contains("..") => ". It has a doubled dot: remove one",
        () if text.contains(char::is_whitespace) => ". It has a space: remove that",
        () => "",
    };
    result.map_err(|Violation(clause)| Violation(clause + slip))
}

fn ip_address(text: &str) -> Result<(), Violation> {
    with_typo_hint(demand(text.parse::<IpAddr>().is_ok(), "an IP address, such as 192.0.2.1"), text)
}

fn cidr(text: &str) -> Result<(), Violation> {
    let (address, length) = text.split_once('/').unwrap_or_default();
    let longest = address.parse().map(|it: IpAddr| if it.is_ipv4() { 32 } else { 128 });
    let is_valid = longest.is_ok_and(|most| length.parse().is_ok_and(|it: u8| it <= most));
    with_typo_hint(demand(is_valid, "a network with its prefix length, such as 192.0.2.0/24"), text)
}

fn mac_address(text: &str) -> Result<(), Violation> {
    let groups: Vec<_> = text.split([':', '-', '.']).collect();
    let lengths = match groups.len() {
        6 => 1..=2,
        3 => 1..=4,
        2 => 5..=6,
        1 => 11..=12,
        _ => return demand(false, "a MAC address, such as fa:16:3e:00:00:01"),
    };
    let is_group =
        |it: &&str| lengths.contains(&it.len()) && it.bytes().all(|b| b.is_ascii_hexdigit());
    demand(groups.iter().all(is_group), "a MAC address, such as fa:16:3e:00:00:01")
}

fn dns_name(text: &str) -> Result<(), Violation> {
    let labels: Vec<_> = text.strip_suffix('.').unwrap_or(text).split('.').collect();
    let is_label = |label: &&str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == *label
            && label.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
    };
    let ends_in_number =
        matches!(labels[..], [_, .., last] if last.bytes().all(|b| b.is_ascii_digit()));
    let is_valid =
        text.is_empty() || text.len() <= 255 && labels.iter().all(is_label) && !ends_in_number;
    demand(is_valid, "a DNS name, of lower-case letters, digits, dashes and dots")
}
