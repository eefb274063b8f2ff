//! The markers that git leaves in a file that it could not merge.

pub fn is_marked(bytes: &[u8]) -> bool {
    let has_line = |marker: &[u8]| bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker));
    has_line(b"<<<<<<< ") && has_line(b">>>>>>> ")
}

/// The text with each conflict settled for our side, and for theirs.
pub fn sides(bytes: &[u8]) -> [Vec<u8>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    let mut takers = 0..2;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match line.first_chunk() {
            Some(b"<<<<<<<") => takers = 0..1,
            Some(b"|||||||") => takers = 0..0,
            Some(b"=======") => takers = 1..2,
            Some(b">>>>>>>") => takers = 0..2,
            _ => sides[takers.clone()].iter_mut().for_each(|side| side.extend(line)),
        }
    }
    sides
}
