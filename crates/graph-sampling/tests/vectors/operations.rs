//! The call behind each file of cases on ids and matrices.

use graph_sampling::ops::{self, BlockOptions, CooGraph, CooRelation, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Buffer, Coo, Csr, Fanout};
use serde_json::{Value, json};
use test_support::host;

use crate::json::{JsonId, JsonMatrix, Outcome, array, flag, list, parse, reals};

pub fn run<I: JsonId>(backend: &impl Backend, file: &str, input: &Value) -> Outcome {
    let matrix = &input["matrix"];
    match input["op"].as_str().unwrap_or(file) {
        "unique_and_compact" => compact::<I>(backend, input),
        "to_block_homogeneous" | "to_block_heterogeneous" => to_block::<I>(backend, input),
        "coo_to_csr" => Ok(ops::coo_to_csr(backend, &Coo::<I>::read(backend, matrix)?)?.write()),
        "csr_to_coo" => Ok(ops::csr_to_coo(backend, &Csr::<I>::read(backend, matrix)?)?.write()),
        "sort_by_tag" => sort_by_tag::<I>(backend, input),
        name if name.starts_with("sample_") => {
            let rows: Vec<I> = parse(&input["rows"])?;
            let picks = sample(backend, input, &rows, 0)?.write();
            assert_eq!(sample(backend, input, &rows, 99)?.write(), picks, "{input}");
            Ok(picks)
        }
        name => match name.split_once('_') {
            Some((name, "coo")) => in_either_format::<I, Coo<I>>(backend, name, input),
            Some((name, "csr")) => in_either_format::<I, Csr<I>>(backend, name, input),
            _ => panic!("no such operation: {name}"),
        },
    }
}

fn compact<I: JsonId>(backend: &impl Backend, input: &Value) -> Outcome {
    let [src, dst, first] =
        ["src_ids", "dst_ids", "unique_dst_ids"].map(|name| parse::<Vec<I>>(&input[name]));
    let compacted = ops::unique_and_compact(backend, src?, dst?, first?)?;
    Ok(json!({
        "unique_ids": array(compacted.unique_ids()),
        "compacted_src": test_support::bits(compacted.src()),
        "compacted_dst": test_support::bits(compacted.dst()),
    }))
}

fn to_block<I: JsonId>(backend: &impl Backend, input: &Value) -> Outcome {
    let counts: Vec<usize> = parse(&input["num_nodes"])?;
    let mut relations = Vec::new();
    for relation in list(&input["relations"]) {
        let (from, into): (usize, usize) =
            (parse(&relation["src_type"])?, parse(&relation["dst_type"])?);
        let matrix = json!({
            "num_rows": counts[from],
            "num_cols": counts[into],
            "row": relation["src"],
            "col": relation["dst"],
            "data": relation["eids"],
        });
        relations.push(CooRelation::new(from, into, Coo::read(backend, &matrix)?));
    }
    let mut options = BlockOptions::new().include_dst_in_src(flag(&input["include_dst_in_src"]));
    if let Some(lists) = parse::<Option<Vec<Vec<I>>>>(&input["dst_nodes"])? {
        options = options.dst_nodes_by_type(lists);
    }
    if let Some(lists) = parse::<Option<Vec<Vec<I>>>>(&input["src_nodes"])? {
        options = options.src_nodes_by_type(lists);
    }

    let block = ops::to_block(backend, &CooGraph::new(counts, relations)?, &options)?;
    let relation = |(relation, edge_ids): (&CooRelation<I>, _)| {
        json!({
            "src_type": relation.src_type(),
            "dst_type": relation.dst_type(),
            "src": array(relation.edges().rows()),
            "dst": array(relation.edges().columns()),
            "induced_edges": array(edge_ids),
        })
    };
    let relations = block.graph().relations().iter();
    let lists = |lists: &[Buffer<I>]| lists.iter().map(array).collect::<Value>();
    Ok(json!({
        "src_nodes": lists(block.src_nodes_by_type()),
        "dst_nodes": lists(block.dst_nodes_by_type()),
        "relations": relations.zip(block.edge_ids_by_relation()).map(relation).collect::<Value>(),
    }))
}

fn in_either_format<I: JsonId, M: JsonMatrix<I>>(
    backend: &impl Backend,
    name: &str,
    input: &Value,
) -> Outcome {
    if name == "union" {
        let parts = list(&input["parts"]).iter();
        let parts = parts.map(|part| M::read(backend, part));
        return Ok(ops::disjoint_union(backend, &parts.collect::<Outcome<Vec<_>>>()?)?.write());
    }
    let matrix = &M::read(backend, &input["matrix"])?;
    let cuts = |suffix: &str| {
        ["edge", "row", "col"].map(|axis| parse::<Vec<usize>>(&input[format!("{axis}_{suffix}")]))
    };
    match name {
        "transpose" => Ok(ops::transpose(backend, matrix)?.write()),
        "slice" => {
            let [entries, rows, columns] = cuts("range").map(|ends| ends.map(|at| at[0]..at[1]));
            Ok(ops::slice(backend, matrix, entries?, rows?, columns?)?.write())
        }
        "partition" => {
            let [entries, rows, columns] = cuts("cumsum");
            let parts = ops::partition(backend, matrix, &entries?, &rows?, &columns?)?;
            Ok(parts.iter().map(M::write).collect())
        }
        _ => panic!("no such operation: {name}"),
    }
}

fn sort_by_tag<I: JsonId>(backend: &impl Backend, input: &Value) -> Outcome {
    let csr = Csr::<I>::read(backend, &input["matrix"])?;
    let (tags, num_tags): (Vec<i64>, _) = (parse(&input["tags"])?, parse(&input["num_tags"])?);
    let sorted = ops::sort_by_tag(backend, &csr, tags, num_tags)?;
    Ok(json!({
        "matrix": sorted.matrix().write(),
        "tag_offset": host(sorted.tag_offsets()).chunks(num_tags + 1).collect::<Vec<_>>(),
    }))
}

/// Samples `rows` in whichever way `input` has the arguments for.
pub fn sample<I: JsonId>(
    backend: &impl Backend,
    input: &Value,
    rows: &[I],
    seed: u64,
) -> Outcome<Coo<I>> {
    let options = RowOptions::new()
        .seed(seed)
        .replace(flag(&input["replace"]));
    let (matrix, weights) = (&input["matrix"], &input["weights"]);
    let options = &match weights["dtype"].as_str() {
        None => options,
        Some("bool") => options.mask(parse::<Vec<bool>>(&weights["values"])?),
        Some("f32") => options.weights(narrow(weights)),
        Some(_) => options.weights(reals(weights)),
    };
    if matrix.get("indptr").is_none() {
        return sample_either(backend, &Coo::read(backend, matrix)?, input, rows, options);
    }
    let csr = &Csr::read(backend, matrix)?;
    let Some(bias) = input.get("bias") else {
        return sample_either(backend, csr, input, rows, options);
    };
    let offsets = parse::<Vec<Vec<u64>>>(&input["tag_offset"])?.concat();
    let fanout = fanout(&input["fanout"])?;
    Ok(if bias["dtype"] == "f32" {
        ops::sample_rows_by_tag(backend, csr, rows, offsets, &narrow(bias), fanout, options)?
    } else {
        ops::sample_rows_by_tag(backend, csr, rows, offsets, &reals(bias), fanout, options)?
    })
}

fn sample_either<I: JsonId>(
    backend: &impl Backend,
    matrix: &impl JsonMatrix<I>,
    input: &Value,
    rows: &[I],
    options: &RowOptions,
) -> Outcome<Coo<I>> {
    let Some(types) = input.get("etypes") else {
        let fanout = fanout(&input["fanout"])?;
        return Ok(ops::sample_rows(backend, matrix, rows, fanout, options)?);
    };
    let fanouts = list(&input["fanouts"]).iter().map(fanout);
    let fanouts = fanouts.collect::<Outcome<Vec<_>>>()?;
    let types = EdgeTypes::new(parse::<Vec<i64>>(types)?, fanouts.len());
    let types = &types.sorted(flag(&input["etype_sorted"]));
    Ok(ops::sample_rows_by_type(
        backend, matrix, rows, types, fanouts, options,
    )?)
}

fn fanout(value: &Value) -> Outcome<Fanout> {
    Ok(Fanout::from_signed(parse(value)?)?)
}

fn narrow(weights: &Value) -> Vec<f32> {
    reals(weights).into_iter().map(|real| real as f32).collect()
}
