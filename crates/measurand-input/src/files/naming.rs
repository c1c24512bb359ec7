//! Names for systems that come from files.

/// Paths less the folders, prefixes and extensions that they all share; one path gives its file name.
///
/// ```
/// use measurand_input::names_from_paths;
///
/// assert_eq!(names_from_paths(&["out/hyp.A.en", "out/hyp.B.en"]), ["A", "B"]);
/// assert_eq!(names_from_paths(&["lr0.1/p.csv", "lr0.3/p.csv"]), ["lr0.1", "lr0.3"]);
/// assert_eq!(names_from_paths(&["out/p.csv"]), ["p.csv"]);
/// ```
pub fn names_from_paths(paths: &[impl AsRef<str>]) -> Vec<String> {
    let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
    if paths.iter().all(|path| *path == paths[0]) {
        let file_name = |path: &&str| {
            path.rsplit(std::path::is_separator)
                .next()
                .map(str::to_owned)
        };
        return distinct(paths.iter().filter_map(file_name).collect());
    }
    let mut parts: Vec<Vec<&str>> = paths.iter().map(|path| parts(path)).collect();
    // Once for the shared start, and once, reversed, for the shared end.
    for _ in 0..2 {
        let shared = |&at: &usize| {
            parts
                .iter()
                .all(|p| p.len() > at + 1 && p[at] == parts[0][at])
        };
        let count = (0..).take_while(shared).count();
        for parts in &mut parts {
            parts.drain(..count);
            parts.reverse();
        }
    }
    let name = |parts: &Vec<&str>| parts.concat().trim_start_matches(is_boundary).to_owned();
    distinct(parts.iter().map(name).collect())
}

fn is_boundary(c: char) -> bool {
    c == '.' || std::path::is_separator(c)
}

/// Cuts a path before each slash, and each dot that is not a decimal point.
fn parts(path: &str) -> Vec<&str> {
    let digit = |at: usize| path.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let decimal = |at: usize, mark| mark == "." && digit(at - 1) && digit(at + 1);
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, mark) in path.match_indices(is_boundary) {
        if at > start && !decimal(at, mark) {
            parts.push(&path[start..at]);
            start = at;
        }
    }
    parts.push(&path[start..]);
    parts
}

/// Numbers the repeats of a name.
pub(crate) fn distinct(names: Vec<String>) -> Vec<String> {
    let numbered =
        |(at, name): (usize, &String)| match names[..at].iter().filter(|n| *n == name).count() {
            0 => name.clone(),
            earlier => format!("{name} ({})", earlier + 1),
        };
    names.iter().enumerate().map(numbered).collect()
}
