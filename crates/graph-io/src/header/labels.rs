//! Tells the names of columns from the names of nodes by their words and their kinds of character.

/// Words that often occur in the header of a column of nodes.
const WORDS: &str = "id ids name node nodes vertex src dst source target from to start end head tail \
    left right first second parent child user item follower followee following followed friend \
    sender receiver recipient caller callee citing cited author paper customer product buyer seller \
    origin destination entity person account gene protein drug disease page movie actor who whom";

/// Whether the two cells look more like a header than like the ids `below` them.
pub fn look_like_a_header(cells: [&[u8]; 2], below: &[[&[u8]; 2]]) -> bool {
    let others = || below.iter().flatten();
    let is_label = |end: usize| {
        let cell = cells[end];
        // A cell such as `user1` above `user2` is one of a series of ids, and not a label.
        let is_in_series = others().any(|other| without_digits(other).eq(without_digits(cell)));
        let is_unlike = !below.is_empty()
            && below
                .iter()
                .all(|ids| character_kinds(ids[end]) != character_kinds(cell));
        !is_in_series && (is_unlike || has_header_word(cell))
    };
    // Two cells with a stem that no id shares, as in `lender,lendee`, are probably labels.
    let stem = cells[0].get(..4).filter(|stem| cells[1].starts_with(stem));
    let is_pair = stem.is_some_and(|stem| !others().any(|other| other.starts_with(stem)));
    is_label(0) || is_label(1) || is_pair && !below.is_empty()
}

pub fn without_digits(cell: &[u8]) -> impl Iterator<Item = &u8> {
    cell.iter().filter(|byte| !byte.is_ascii_digit())
}

/// Which kinds of character the cell has, and whether it is a single character.
fn character_kinds(cell: &[u8]) -> ([bool; 5], bool) {
    let kinds: [fn(&u8) -> bool; 5] = [
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
        u8::is_ascii_digit,
        u8::is_ascii_punctuation,
        u8::is_ascii_whitespace,
    ];
    (kinds.map(|kind| cell.iter().any(kind)), cell.len() == 1)
}

fn has_header_word(cell: &[u8]) -> bool {
    // A word ends at anything but a letter, and before the capital in `userId`.
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    let is_known = |word: &[u8]| {
        WORDS
            .split(' ')
            .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    };
    cell.chunk_by(is_joined).any(is_known)
}

/// Usual headers for a column of seeds. If the ids are names, any other word may be a mistyped
/// seed.
const SEED_HEADERS: [&str; 10] = [
    "seed", "seeds", "node", "nodes", "id", "ids", "name", "names", "nodeid", "nodename",
];

/// Whether `text` is a usual name for a column of seeds, ignoring case and punctuation.
pub fn is_seed_header(text: &[u8]) -> bool {
    let name = text.iter().filter(|byte| byte.is_ascii_alphanumeric());
    let name: Vec<u8> = name.map(u8::to_ascii_lowercase).collect();
    SEED_HEADERS.iter().any(|header| header.as_bytes() == name)
}
