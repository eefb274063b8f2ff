//! The markers that git leaves in a file that it could not merge.

pub fn is_marked(bytes: &[u8]) -> bool {
    let has_line = |marker: &[u8]| bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker));
    has_line(b"<<<<<<< ") && has_line(b">>>>>>> ")
}

/// The text with each conflict settled for our side, and for theirs. One conflict lies within another if it was
/// committed and then merged again.
pub fn sides(bytes: &[u8]) -> [Vec<u8>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    // For each open conflict, the side that these lines are on. Those of the common ancestor are on neither.
    let mut open: Vec<Option<usize>> = Vec::new();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match (line.first_chunk(), open.last_mut()) {
            (Some(b"<<<<<<<"), _) => open.push(Some(0)),
            (Some(b"|||||||"), Some(side)) => *side = None,
            (Some(b"======="), Some(side)) => *side = Some(1),
            (Some(b">>>>>>>"), _) => _ = open.pop(),
            _ => {
                (0..2).filter(|&side| open.iter().all(|it| *it == Some(side))).for_each(|side| sides[side].extend(line))
            }
        }
    }
    sides
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_conflict_within_a_conflict_is_settled_for_the_same_side() {
        let text = "a\n<<<<<<< x\nb\n||||||| y\nc\n=======\n<<<<<<< x\nd\n=======\ne\n>>>>>>> z\n>>>>>>> z\nf\n";
        assert_eq!(super::sides(text.as_bytes()), [b"a\nb\nf\n", b"a\ne\nf\n"]);
    }
}
