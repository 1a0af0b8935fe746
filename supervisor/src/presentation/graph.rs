//! Lays a plan's tasks out as a graph, from the top down: each task lies below those that it needs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

/// A larger plan shows only `WINDOW` tasks, around those that are under way.
const WHOLE: usize = 60;
const WINDOW: usize = 20;
/// Sizes in pixels. An edge that passes a row takes a narrow place in it, so that it runs behind no task.
const WIDTH: f64 = 164.0;
const HEIGHT: f64 = 64.0;
const GAP: f64 = 14.0;
const ROW: f64 = HEIGHT + 34.0;

pub struct Node<'a> {
    pub id: &'a str,
    pub needs: Vec<&'a str>,
    /// The lowest are the most worth showing.
    pub rank: u8,
}

#[derive(Debug, Default, Serialize)]
pub struct Graph {
    pub width: f64,
    pub height: f64,
    pub places: Vec<Place>,
    /// An SVG path for each edge.
    pub edges: Vec<String>,
    /// The nodes that need none of those shown, and that none needs.
    pub loose: Vec<usize>,
    pub left_out: usize,
}

/// The top left corner of the node with this index.
#[derive(Debug, Serialize)]
pub struct Place {
    pub index: usize,
    pub x: f64,
    pub y: f64,
}

/// A node, or a point where an edge passes a row.
struct Slot {
    node: Option<usize>,
    row: usize,
    above: Vec<usize>,
    middle: f64,
}

pub fn lay_out(nodes: &[Node<'_>]) -> Graph {
    let index: BTreeMap<&str, usize> = nodes.iter().enumerate().map(|(index, node)| (node.id, index)).collect();
    let needs: Vec<BTreeSet<usize>> =
        nodes.iter().map(|node| node.needs.iter().filter_map(|id| index.get(id).copied()).collect()).collect();
    let shown = choose(nodes, &needs);
    let direct = direct_needs(&shown, &needs);
    let needed: BTreeSet<usize> = direct.iter().flat_map(|(_, needs)| needs).copied().collect();
    let (linked, loose): (Vec<_>, Vec<_>) =
        direct.into_iter().partition(|(node, needs)| !needs.is_empty() || needed.contains(node));

    let (mut slots, mut slot_of, mut chains) = (Vec::<Slot>::new(), BTreeMap::<usize, usize>::new(), Vec::new());
    for (node, needs) in linked {
        let row = needs.iter().map(|need| slots[slot_of[need]].row + 1).max().unwrap_or(0);
        let own = slots.len();
        slots.push(Slot { node: Some(node), row, above: Vec::new(), middle: 0.0 });
        slot_of.insert(node, own);
        for need in needs {
            let mut chain = vec![slot_of[&need]];
            for passed in slots[chain[0]].row + 1..row {
                slots.push(Slot { node: None, row: passed, above: vec![chain[chain.len() - 1]], middle: 0.0 });
                chain.push(slots.len() - 1);
            }
            slots[own].above.push(chain[chain.len() - 1]);
            chain.push(own);
            chains.push(chain);
        }
    }
    let (width, rows) = arrange(&mut slots);
    let place = |slot: &Slot| Some(Place { index: slot.node?, x: slot.middle - WIDTH / 2.0, y: slot.row as f64 * ROW });
    Graph {
        width,
        height: (rows as f64 * ROW - (ROW - HEIGHT)).max(0.0),
        places: slots.iter().filter_map(place).collect(),
        edges: chains.iter().map(|chain| path(chain.iter().map(|slot| &slots[*slot]))).collect(),
        loose: loose.into_iter().map(|(node, _)| node).collect(),
        left_out: nodes.len() - shown.len(),
    }
}

/// The nodes of the lowest rank, and then their neighbours.
fn choose(nodes: &[Node<'_>], needs: &[BTreeSet<usize>]) -> BTreeSet<usize> {
    let mut by_rank: Vec<usize> = (0..nodes.len()).collect();
    if nodes.len() <= WHOLE {
        return by_rank.into_iter().collect();
    }
    by_rank.sort_by_key(|index| nodes[*index].rank);
    let lowest = by_rank.iter().take(WINDOW / 2).filter(|index| nodes[**index].rank == nodes[by_rank[0]].rank);
    let (mut open, mut rest, mut shown) =
        (VecDeque::from_iter(lowest.copied()), by_rank.iter().copied(), BTreeSet::new());
    while let Some(next) = open.pop_front().or_else(|| rest.next()).filter(|_| shown.len() < WINDOW) {
        if shown.insert(next) {
            open.extend(
                (0..nodes.len()).filter(|other| needs[*other].contains(&next)).chain(needs[next].iter().copied()),
            );
        }
    }
    shown
}

/// Each node after those that it needs, without a need that another implies. A draft may have a circle, which is cut.
fn direct_needs(shown: &BTreeSet<usize>, needs: &[BTreeSet<usize>]) -> Vec<(usize, Vec<usize>)> {
    let (mut waiting, mut ordered) = (shown.clone(), Vec::new());
    let mut ancestors = BTreeMap::<usize, BTreeSet<usize>>::new();
    while let Some(&next) = waiting.iter().find(|node| needs[**node].is_disjoint(&waiting)).or(waiting.first()) {
        waiting.remove(&next);
        let own: BTreeSet<usize> = needs[next].iter().copied().filter(|need| ancestors.contains_key(need)).collect();
        let implied: BTreeSet<usize> = own.iter().flat_map(|need| &ancestors[need]).copied().collect();
        ordered.push((next, own.difference(&implied).copied().collect()));
        ancestors.insert(next, &own | &implied);
    }
    ordered
}

/// Sorts each row by the mean place of what lies above, which uncrosses most edges, and centres it. Returns the width
/// and the number of rows.
fn arrange(slots: &mut [Slot]) -> (f64, usize) {
    let room = |slot: &Slot| GAP + if slot.node.is_some() { WIDTH } else { 0.0 };
    let rows = slots.iter().map(|slot| slot.row + 1).max().unwrap_or(0);
    let width_of = |slots: &[Slot], row: usize| slots.iter().filter(|slot| slot.row == row).map(room).sum::<f64>();
    let width = (0..rows).map(|row| width_of(slots, row)).fold(0.0, f64::max);
    for row in 0..rows {
        let pull = |slot: &Slot| {
            slot.above.iter().map(|above| slots[*above].middle).sum::<f64>() / slot.above.len().max(1) as f64
        };
        let mut own: Vec<usize> = (0..slots.len()).filter(|slot| slots[*slot].row == row).collect();
        own.sort_by(|one, other| pull(&slots[*one]).total_cmp(&pull(&slots[*other])));
        let mut left = (width - width_of(slots, row)) / 2.0;
        for slot in own {
            slots[slot].middle = left + room(&slots[slot]) / 2.0;
            left += room(&slots[slot]);
        }
    }
    (width, rows)
}

fn path<'a>(mut chain: impl Iterator<Item = &'a Slot>) -> String {
    let Some(mut last) = chain.next() else { return String::new() };
    let mut path = format!("M{} {}", last.middle, last.row as f64 * ROW + HEIGHT);
    for slot in chain {
        let (x, top) = (slot.middle, slot.row as f64 * ROW);
        let (between, end) = (top - (ROW - HEIGHT) / 2.0, if slot.node.is_some() { top - 1.0 } else { top + HEIGHT });
        path += &format!("C{} {between} {x} {} {x} {}V{end}", last.middle, between - 6.0, top - 7.0);
        last = slot;
    }
    path
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn graph_of(needs: &[Vec<usize>], rank: impl Fn(usize) -> u8) -> Graph {
        let ids: Vec<String> = (0..2000).map(|number| number.to_string()).collect();
        let node = |(index, own): (usize, &Vec<usize>)| Node {
            id: &ids[index],
            needs: own.iter().map(|need| ids[*need].as_str()).collect(),
            rank: rank(index),
        };
        lay_out(&needs.iter().enumerate().map(node).collect::<Vec<_>>())
    }

    #[test]
    fn a_task_lies_below_what_it_needs_and_an_implied_edge_is_left_out() {
        let graph = graph_of(&[vec![1, 2], vec![2], vec![], vec![]], |_| 0);
        let rows: Vec<_> = graph.places.iter().map(|place| (place.index, place.y / ROW)).collect();
        assert_eq!((rows, graph.edges.len(), graph.loose), (vec![(2, 0.0), (1, 1.0), (0, 2.0)], 2, vec![3]));
    }

    #[test]
    fn a_long_chain_shows_the_part_around_the_work() {
        let chain: Vec<Vec<usize>> = (0..1000).map(|index: usize| Vec::from_iter(index.checked_sub(1))).collect();
        let graph = graph_of(&chain, |index| u8::from(index != 500));
        assert_eq!(graph.places.iter().map(|place| place.index).collect::<Vec<_>>(), Vec::from_iter(491..=510));
        assert_eq!(graph.left_out, 980);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_draft_has_each_task_once_and_no_overlap(needs in prop::collection::vec(prop::collection::vec(0..70usize, 0..4), 0..70)) {
            let graph = graph_of(&needs, |index| (index % 3) as u8);
            let shown: BTreeSet<usize> = graph.places.iter().map(|place| place.index).chain(graph.loose.clone()).collect();
            prop_assert_eq!((shown.len(), shown.len() + graph.left_out), (graph.places.len() + graph.loose.len(), needs.len()));
            for (count, one) in graph.places.iter().enumerate() {
                prop_assert!(one.x >= 0.0 && one.x + WIDTH <= graph.width && one.y + HEIGHT <= graph.height);
                prop_assert!(graph.places[..count].iter().all(|other| other.y != one.y || (other.x - one.x).abs() >= WIDTH));
            }
        }
    }
}
