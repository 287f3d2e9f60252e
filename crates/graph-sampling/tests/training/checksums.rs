//! Checksums of batches under every option. They change only when the draws are meant to, and then
//! `CHANGELOG.md` says so.

use std::fmt::Debug;

use graph_core::Key;
use graph_sampling::ops::{self, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Coo, Result, Share};
use rand::RngExt;
use test_support::{host, on_every_backend, random};

use crate::case::Case;
use crate::generate::{self, CHOICES};
use crate::properties::shop;
use crate::sample::Sample;

on_every_backend!(
    of_each_option_alone,
    of_options_together,
    of_ranks_and_resumed_epochs,
    of_rows_of_a_matrix,
);

fn checksum(values: impl Debug) -> u32 {
    let text = format!("{values:?}");
    Key::ZERO.at_list(text.bytes().map(u64::from)).bits() as u32
}

fn epoch(backend: &impl Backend, case: &Case) -> Vec<Sample> {
    let batches = case.loader(backend).unwrap().epoch(2);
    Sample::all(batches)
}

fn of_each_option_alone<B: Backend>(backend: &B) {
    let found = CHOICES.map(|choice| {
        let cases = (0..8).map(|seed| generate::case(&[choice], seed));
        checksum(Vec::from_iter(cases.map(|case| epoch(backend, &case))))
    });
    assert_eq!(
        found,
        [
            3_708_551_718,
            3_643_795_829,
            2_428_362_581,
            4_194_474_321,
            2_290_252_517,
            2_220_720_012,
            3_845_292_158,
            1_313_103_752,
            2_359_084_150,
            3_880_667_062,
            2_484_981_773,
            2_816_096_391
        ]
    );
}

fn of_options_together<B: Backend>(backend: &B) {
    let mut random = random(7);
    let found = [0, 1, 2, 3, 4, 5].map(|group| {
        let cases = (10 * group..10 * group + 10).map(|seed| {
            let choices = Vec::from_iter(CHOICES.into_iter().filter(|_| random.random()));
            generate::case(&choices, seed)
        });
        checksum(Vec::from_iter(cases.map(|case| epoch(backend, &case))))
    });
    assert_eq!(
        found,
        [
            2_883_342_411,
            1_697_534_862,
            1_520_572_278,
            2_958_954_095,
            2_438_099_542,
            2_686_713_051
        ]
    );
}

fn of_ranks_and_resumed_epochs<B: Backend>(backend: &B) {
    let loader = shop(50).loader(backend).unwrap().batch_size(7);
    let found = [
        loader.clone().rank(1, 3, Share::Padded),
        loader.clone().rank(2, 3, Share::Exact),
        loader.drop_last(true),
    ]
    .map(|loader| checksum(Sample::all(loader.resume(5, 1))));
    assert_eq!(found, [73_689_264, 4_181_502_759, 481_837_572]);
}

fn of_rows_of_a_matrix<B: Backend>(backend: &B) {
    let graph = shop(0).graph(backend).unwrap();
    let csr = graph.relation("r0").unwrap().csr().unwrap();
    let tags = Vec::from_iter((0..csr.num_entries() as u32).map(|edge| edge % 3));
    let (rows, plain) = ([5, 9, 5, 600], RowOptions::new().seed(4));
    let weighted = plain
        .clone()
        .weights(Vec::from_iter(tags.iter().copied().map(f64::from)));
    let (types, by_tag) = (
        EdgeTypes::new(&tags, 3),
        ops::sort_by_tag(backend, &csr, &tags, 3).unwrap(),
    );
    let (sorted, offsets) = (by_tag.matrix(), by_tag.tag_offsets());
    let found = [
        ops::sample_rows(backend, &csr, rows, 4, &plain),
        ops::sample_rows(backend, &csr, rows, 4, &weighted.replace(true)),
        ops::sample_rows_by_type(backend, &csr, rows, &types, [1, 2, 3], &plain),
        ops::sample_rows_by_tag(backend, sorted, rows, offsets, &[1.0, 0.0, 3.0], 4, &plain),
    ]
    .map(|picks: Result<Coo<u32>>| checksum(host(picks.unwrap().edge_ids().unwrap())));
    assert_eq!(
        found,
        [211_582_622, 2_006_155_794, 345_122_317, 3_277_049_469]
    );
}
