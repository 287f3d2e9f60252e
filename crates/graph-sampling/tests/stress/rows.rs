//! Drawing from the rows of a matrix.

use graph_sampling::ops::{self, EdgeTypes, RowOptions};
use graph_sampling::{Coo, Csr, Fanout, Id};
use test_support::graphs::offsets_of;

use crate::dice::{Dice, all_below, is_weight, picks_due, raw, read};
use crate::plain::{Entry, Format, Plain, shape};

/// Checks the next of the `picks`, which are those from one group of eligible entries.
fn take_picks(picks: &mut &[Entry], mut eligible: Vec<Entry>, fanout: Fanout, replace: bool) {
    let due = picks_due(eligible.len(), fanout, replace);
    for pick in picks.split_off(..due).expect("enough picks") {
        let at = eligible.iter().position(|entry| entry == pick);
        let at = at.expect("an eligible entry that is left");
        if !replace || fanout == Fanout::All {
            eligible.remove(at);
        }
    }
}

fn some_rows<I: Id>(dice: &mut Dice, matrix: &Plain) -> Vec<I> {
    let len = dice.length() * matrix.shape.0.min(1);
    dice.about(len, matrix.shape.0)
}

pub fn picks_from_rows<I: Id>(dice: &mut Dice) -> Option<()> {
    match dice.flip() {
        true => pick::<I, Coo<I>>(dice),
        false => pick::<I, Csr<I>>(dice),
    }
}

fn pick<I: Id, M: Format<I>>(dice: &mut Dice) -> Option<()> {
    let (cpu, shape) = (&dice.cpu.clone(), shape(dice));
    let matrix = M::random(dice, shape)?;
    let plain = matrix.plain();
    let (rows, len, replace) = (
        some_rows::<I>(dice, &plain),
        plain.entries.len(),
        dice.flip(),
    );
    let mut options = RowOptions::new().seed(dice.seed()).replace(replace);
    let weights = dice.flip().then(|| dice.weights(len));
    if let Some(weights) = &weights {
        options = options.weights(weights);
    }
    let mask = dice.flip().then(|| dice.mask(len));
    if let Some(mask) = &mask {
        options = options.mask(mask);
    }
    let (mut types, mut fanouts) = (None, vec![dice.fanout()]);
    let picks = if dice.flip() {
        ops::sample_rows(cpu, &matrix, &rows, fanouts[0], &options)
    } else {
        let count = 1 + dice.up_to(3);
        if dice.flip() {
            let len = dice.near(count);
            fanouts = dice.list(len, Dice::fanout);
        }
        let (given, of_edges) = edge_types(dice, len, count);
        types = Some((of_edges, count));
        ops::sample_rows_by_type(cpu, &matrix, &rows, &given, &fanouts, &options)
    };
    let picks = dice.attempt(all_below(&rows, shape.0), picks)?.plain();
    assert_eq!(picks.shape, shape);

    // Indexing fails the case if a requested row's entry lacks a value, yet the call worked.
    let is_eligible = |&[_, _, id]: &Entry| {
        let weight = weights.as_ref().map_or(1.0, |weights| weights[id]);
        assert!(is_weight(&weight));
        mask.as_ref().is_none_or(|mask| mask[id]) && weight > 0.0
    };
    let type_of = |entry: &Entry| types.as_ref().map_or(0, |types| types.0[entry[2]]);
    let mut picks = &picks.entries[..];
    for row in raw(&rows) {
        let mut present = Vec::from_iter(plain.row(row).map(|entry| type_of(&entry)));
        present.sort_unstable();
        present.dedup();
        for kind in present {
            let group = plain.row(row).filter(|entry| type_of(entry) == kind);
            let fanout = fanouts[if fanouts.len() == 1 { 0 } else { kind }];
            take_picks(
                &mut picks,
                group.filter(is_eligible).collect(),
                fanout,
                replace,
            );
        }
    }
    assert!(picks.is_empty());
    Some(())
}

/// About `count` types for about `len` edges, and the type that this gives each edge.
fn edge_types(dice: &mut Dice, len: usize, count: usize) -> (EdgeTypes<u64>, Vec<usize>) {
    let (types, of_edges) = if dice.flip() {
        let (types, count) = (dice.about::<u64>(len, count), dice.near(count));
        (EdgeTypes::new(&types, dice.size(count)), raw(&types))
    } else {
        let runs = dice.list(count, |dice| dice.up_to(len) as u64);
        let mut offsets = offsets_of(runs);
        offsets[count] += dice.near(len) as u64;
        dice.spoil(&mut offsets, &[0, 1, u64::MAX]);
        offsets.truncate(dice.near(count + 1));
        // The odd edge ids lie in the last type, if in any.
        let type_of = |edge| {
            offsets
                .partition_point(|&start| start <= edge)
                .wrapping_sub(1)
        };
        let of_edges = Vec::from_iter((0..=len as u64).map(type_of));
        (EdgeTypes::from_offsets(&offsets), of_edges)
    };
    (types.sorted(dice.one_in(4)), of_edges)
}

pub fn picks_by_tag<I: Id>(dice: &mut Dice) -> Option<()> {
    let (cpu, shape, count) = (&dice.cpu.clone(), shape(dice), 1 + dice.up_to(3));
    let csr = Csr::<I>::random(dice, shape)?;
    let mut plain = csr.plain();
    let (tags, claimed) = (
        dice.about::<I>(plain.entries.len(), count),
        dice.near(count),
    );
    let claimed = dice.size(claimed);
    let has_tag = |it: &Entry| {
        tags.get(it[2])
            .is_some_and(|&tag| all_below(&[tag], claimed))
    };
    let sorted = ops::sort_by_tag(cpu, &csr, &tags, claimed);
    let sorted = dice.call(plain.entries.iter().all(has_tag), sorted)?;
    let tags = raw(&tags);
    plain
        .entries
        .sort_by_key(|entry| (entry[0], tags[entry[2]]));
    assert_eq!(sorted.matrix().plain(), plain);
    let below = |row, tag| plain.row(row).filter(|it| tags[it[2]] < tag).count();
    let due = (0..shape.0).flat_map(|row| (0..=claimed).map(move |tag| below(row, tag)));
    assert_eq!(read(sorted.tag_offsets()), Vec::from_iter(due));

    let (rows, bias) = (some_rows::<I>(dice, &plain), dice.weights(count));
    let (fanout, replace) = (dice.fanout(), dice.flip());
    let mut offsets = sorted.tag_offsets().to_vec().unwrap();
    dice.spoil(&mut offsets, &[1 << 32, u64::MAX]);
    offsets.truncate(dice.near(offsets.len()));
    let options = &RowOptions::new().seed(dice.seed()).replace(replace);
    let picks =
        ops::sample_rows_by_tag(cpu, sorted.matrix(), &rows, offsets, &bias, fanout, options);
    let plausible = all_below(&rows, shape.0) && bias.iter().all(is_weight);
    let picks = dice.attempt(plausible, picks)?.plain();
    let mut picks = &picks.entries[..];
    for row in raw(&rows) {
        let eligible = plain.row(row).filter(|entry| bias[tags[entry[2]]] > 0.0);
        take_picks(&mut picks, eligible.collect(), fanout, replace);
    }
    assert!(picks.is_empty());
    Some(())
}
