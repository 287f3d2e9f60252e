//! Frequencies against exact probabilities.

use graph_sampling::Backend;
use test_support::frequencies::{assert_distribution, assert_frequency};
use test_support::{host, scaled};

use crate::json::{list, parse};
use crate::operations::sample;

test_support::on_every_backend!(draws_follow_the_exact_distributions);

fn draws_follow_the_exact_distributions<B: Backend>(backend: &B) {
    let trials = scaled(200_000, 5_000);
    for case in crate::cases(crate::DISTRIBUTIONS) {
        println!("{}", case["name"]);
        // A row that is listed many times is drawn from independently.
        let picks = sample(backend, &case["input"], &vec![0_i32; trials], 7).unwrap();
        let mut columns = host(picks.columns());
        let each = list(&case["outcomes"][0]["cols"]).len();
        assert_eq!(columns.len(), trials * each);
        columns.chunks_mut(each).for_each(<[i32]>::sort);

        let outcomes = list(&case["outcomes"]).iter().map(|outcome| {
            let columns: Vec<i32> = parse(&outcome["cols"]).unwrap();
            (columns, outcome["p"].as_f64().unwrap())
        });
        assert_distribution(columns.chunks(each).map(<[i32]>::to_vec), outcomes);
        for (column, chance) in (0..).zip(list(&case["inclusion"])) {
            let including = columns.chunks(each).filter(|picks| picks.contains(&column));
            assert_frequency(including.count(), trials, chance.as_f64().unwrap(), column);
        }
    }
}
