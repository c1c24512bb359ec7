//! Sequences of like length, which are padded and share each launch of a kernel.

use std::cmp::Reverse;

/// Padding up to this length costs less than launching more kernels.
const SHORT: usize = 32;

/// The indices of `lengths` in groups, each with its longest first and no zeros.
///
/// A group holds one sequence, or up to `capacity(longest)`. It never has lengths on both sides of
/// `boundary`, which itself counts as below.
pub(super) fn like_lengths(
    lengths: &[usize],
    boundary: Option<usize>,
    capacity: impl Fn(usize) -> usize,
) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..lengths.len()).filter(|&at| lengths[at] > 0).collect();
    order.sort_by_key(|&at| Reverse(lengths[at]));
    let is_beyond = |length| boundary.is_some_and(|boundary| length > boundary);
    let admits = |group: &[usize], length: usize| {
        let longest = lengths[group[0]];
        (longest <= SHORT || 2 * length > longest)
            && is_beyond(length) == is_beyond(longest)
            && group.len() < capacity(longest)
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for at in order {
        match groups.last_mut() {
            Some(group) if admits(group, lengths[at]) => group.push(at),
            _ => groups.push(vec![at]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_keep_to_half_their_length_their_capacity_and_the_boundary() {
        let lengths = [3, 100, 0, 51, 50, 30, 2];
        let groups = |boundary, capacity| like_lengths(&lengths, boundary, |_| capacity);
        assert_eq!(groups(None, 9), [[1, 3], [4, 5], [0, 6]]);
        assert_eq!(groups(Some(51), 9), [&[1][..], &[3, 4, 5], &[0, 6]]);
        assert_eq!(groups(None, 0), [[1], [3], [4], [5], [0], [6]]);
    }
}
