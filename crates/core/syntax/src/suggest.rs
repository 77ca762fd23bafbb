//! Finding the name that a misspelling was meant to be.

/// Returns the candidate closest to `wanted`, if any is close enough to be a likely slip. Ties go
/// to the first in alphabetical order, so the order of `candidates` does not matter.
pub fn nearest_name<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let wanted = wanted.to_lowercase();
    let length = wanted.chars().count();
    let allowed = match length {
        0..=3 => 1,
        4..=11 => 2,
        12..=200 => 3,
        _ => return None,
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(length) <= allowed)
        .map(|candidate| {
            (strsim::osa_distance(&wanted, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

/// Returns ` Did you mean "name"?`, with its leading space, to end a diagnostic's detail. It is
/// empty if no candidate is close.
pub fn did_you_mean<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> String {
    nearest_name(wanted, candidates)
        .map_or_else(String::new, |name| format!(" Did you mean \"{}\"?", name.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_likely_slips() {
        let names = ["length", "lower", "max", "min"];
        assert_eq!(nearest_name("lenght", names), Some("length"));
        assert_eq!(nearest_name("LOWER", names), Some("lower"));
        assert_eq!(nearest_name("mxa", names), Some("max"));
        assert_eq!(nearest_name("mix", ["min", "max"]), Some("max"));
        assert_eq!(nearest_name("foo", names), None);
    }
}
