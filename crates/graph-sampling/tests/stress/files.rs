//! Random graphs through stores, and random options for reading a well-formed file.

use std::fs;
use std::io::Cursor;

use graph_sampling::io::{BatchWriter, Column, GraphReader, IdTable, StoreWriter, read_seeds};
use graph_sampling::{Cpu, Graph, Id, NodeSeeds};

use crate::batches::Sampling;
use crate::dice::{Dice, all_below, fits, raw, read};
use crate::graphs::Model;
use crate::loaders::few;
use crate::plain::Format;

pub fn stores<I: Id>(dice: &mut Dice) -> Option<()> {
    let (mut model, folder) = (Model::<I>::random(dice)?, tempfile::tempdir().unwrap());
    let path = folder.path().join(dice.name("store"));
    let (name, count) = (model.node_types[0].name, model.node_types[0].count);
    let (mut writer, mut valid) = (
        StoreWriter::new(&path).force(dice.flip()),
        path.ends_with("store"),
    );
    let names =
        |len: usize| IdTable::from_names((0..len).map(|number| format!("n{number}"))).unwrap();
    let has_table = dice.flip();
    if has_table {
        let (named, len) = (dice.name(name), dice.near(count.min(1000)));
        valid &= (named, len) == (name, count);
        writer = writer.id_table(named, &names(len));
    }
    let relation = model.graph.relations().next()?;
    if relation.num_edge_types().is_some() || dice.odd() {
        let len = dice.near(2);
        valid &= relation.num_edge_types() == Some(len);
        writer = writer.edge_type_names(relation.name(), &names(len));
    }
    let written = dice.call(valid, writer.write(&model.graph));
    assert_eq!(
        fs::read_dir(&folder).unwrap().count(),
        usize::from(written.is_some())
    );

    let reader = GraphReader::new().mmap(dice.flip());
    let file = dice.call(written.is_some(), reader.read(path))?;
    assert_eq!(
        (file.num_nodes(), file.num_edges()),
        (model.graph.num_nodes(), model.graph.num_edges())
    );
    assert_eq!(
        file.id_table_of(name).map(IdTable::len),
        has_table.then_some(count)
    );
    assert!(file.id_table_of("none").is_none() && file.edge_type_names_of("none").is_none());
    let archives = BatchWriter::new().ids_from(&file);
    model.graph = dice.call(true, file.into_graph(&dice.cpu))?;
    model.assert_describes(&model.graph);

    let (sampling, seeds) = (Sampling::random(dice, model)?, few::<I>(dice, count));
    let loader = sampling
        .sampler
        .node_loader(NodeSeeds::of_type(name, &seeds));
    let batch = dice.attempt(
        all_below(&seeds, count),
        loader.and_then(|it| it.batch(0, 0)),
    )?;
    sampling.check(&batch, None);
    let mut archive = Cursor::new(Vec::new());
    dice.attempt(true, archives.write(&mut archive, &batch))?;
    let mut room = vec![0; dice.up_to(archive.get_ref().len() - 1)];
    assert!(archives.write(Cursor::new(&mut room[..]), &batch).is_err());
    Some(())
}

pub fn reading_options<I: Id>(dice: &mut Dice) -> Option<()> {
    use Column::{Dst, Ignored, Src, Time, Type, Weight};
    let (file, len) = (tempfile::NamedTempFile::new().unwrap(), 1 + dice.up_to(8));
    let mut edges = dice.list(len, |dice| [(); 4].map(|()| dice.up_to(5)));
    let lines = edges
        .iter()
        .map(|[a, b, c, d]| format!("{a} {b} {c} {d}\n"));
    fs::write(&file, String::from_iter(lines)).unwrap();

    let (skipped, undirected, header) = (dice.count(0), dice.flip(), dice.one_in(4));
    let reader = GraphReader::new()
        .skip_rows(skipped)
        .undirected(undirected)
        .header(header);
    let mut reader = reader.named_ids(dice.one_in(4)).mmap(dice.odd());
    if dice.one_in(3) {
        reader = reader.weighted(dice.flip());
    }
    if dice.one_in(3) {
        let count = dice.near(6);
        reader = reader.num_nodes(dice.size(count));
    }
    let mut columns = vec![Src, Dst];
    if dice.flip() {
        columns.extend(
            dice.shuffled(vec![Weight, Time, Type, Ignored])
                .into_iter()
                .take(2),
        );
        columns = dice.shuffled(columns);
        dice.spoil(&mut columns, &[Src, Dst, Weight, Ignored]);
        columns.resize(dice.near(4), Type);
        reader = reader.columns(columns.clone());
    }
    let [src, dst] = [Src, Dst].map(|end| columns.iter().position(|&column| column == end));
    let read_file = dice.attempt(src.and(dst).is_some(), reader.read(&file))?;
    assert!(reader.read_features(&file).is_err());
    let table = read_file.id_table().cloned();
    let graph: Graph<Cpu, I> = dice.call(true, read_file.into_graph(&dice.cpu))?;

    let own_id = |node: usize| {
        table
            .as_ref()
            .map_or(node, |it| it.get(node).unwrap().parse().unwrap())
    };
    edges.drain(..len.min(skipped.saturating_add(header.into())));
    let mut due = Vec::from_iter(
        edges
            .iter()
            .map(|row| [dst, src].map(|at| row[at.unwrap()])),
    );
    let reverses = due
        .clone()
        .into_iter()
        .filter(|[dst, src]| undirected && dst != src);
    due.extend(reverses.map(|[dst, src]| [src, dst]));
    let mut entries = graph.csr().unwrap().plain().entries;
    entries.sort_by_key(|entry| entry[2]);
    assert_eq!(
        Vec::from_iter(entries.iter().map(|it| [it[0], it[1]].map(own_id))),
        due
    );

    let seeds = few::<u64>(dice, 3);
    let lines = seeds.iter().map(|seed| format!("{seed}\n"));
    fs::write(&file, String::from_iter(lines)).unwrap();
    let count = dice.count(graph.num_nodes());
    let nodes = read(&dice.attempt(
        fits::<I>(count),
        read_seeds::<I>(&file, count, table.as_ref()),
    )?);
    assert!(nodes.iter().all(|&node| node < count));
    assert_eq!(Vec::from_iter(nodes.into_iter().map(own_id)), raw(&seeds));
    Some(())
}
