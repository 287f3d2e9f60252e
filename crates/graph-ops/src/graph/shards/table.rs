//! A table of features whose rows are spread over the ranks.

use std::ops::Range;

use graph_core::{Buffer, Features, Pinning, Queue, Result, check, sparse_index, sparse_row};

use super::{Message, Ranks, rank_of};

#[derive(Clone, Debug)]
pub(crate) struct ShardedTable {
    /// The first row of each rank, and then the number of rows.
    cuts: Vec<u64>,
    own: Features,
    /// Some rows of other ranks, with their [index](sparse_row).
    cached: Option<(Features, Buffer<u64>)>,
}

impl ShardedTable {
    /// The table in which this rank's `rows` follow those of the ranks before it.
    pub(super) fn new(queue: &mut impl Queue, ranks: &Ranks, rows: Features) -> Result<Self> {
        let mut cuts = vec![0];
        for count in ranks.gather_one(rows.num_rows() as u64)? {
            cuts.push(cuts[cuts.len() - 1] + count);
        }
        let own = rows.pinned_for(queue, Pinning::InPlace);
        Ok(Self {
            cuts,
            own,
            cached: None,
        })
    }

    pub fn num_rows(&self) -> usize {
        self.cuts[self.cuts.len() - 1] as usize
    }

    pub fn row_bytes(&self) -> usize {
        self.own.row_bytes()
    }

    pub(super) fn own_rows(&self, ranks: &Ranks) -> Range<u64> {
        self.cuts[ranks.own]..self.cuts[ranks.own + 1]
    }

    /// Fetches these ascending `rows`, and keeps them.
    pub(super) fn cache(
        &mut self,
        queue: &mut impl Queue,
        ranks: &Ranks,
        rows: &Buffer<u64>,
    ) -> Result<()> {
        let fetched = fetch(queue, ranks, &[(self, rows.clone())])?.swap_remove(0);
        if !rows.is_empty() {
            let index = sparse_index(rows.host(), self.num_rows())?;
            self.cached = Some((fetched.pinned_for(queue, Pinning::InPlace), index));
        }
        Ok(())
    }

    /// For each of `ids` the rank to ask, or the number of ranks if it is cached. Then the rows that
    /// are wanted of each of those.
    fn route(&self, ids: &[u64]) -> Result<(Vec<u32>, Vec<Vec<u64>>)> {
        let (cache, len) = (self.cuts.len() - 1, self.num_rows());
        let (mut sources, mut rows) = (Vec::with_capacity(ids.len()), vec![Vec::new(); cache + 1]);
        let index = self.cached.as_ref().map(|it| it.1.host());
        for (at, &id) in ids.iter().enumerate() {
            if id >= len as u64 {
                return Err(check::out_of_range(
                    "ids",
                    at,
                    id,
                    len,
                    "rows of the store's table",
                ));
            }
            let rank = rank_of(&self.cuts, id);
            let (source, row) = match index.map_or(0, |index| sparse_row(index, id)) {
                0 => (rank, id - self.cuts[rank]),
                place => (cache, place - 1),
            };
            sources.push(source as u32);
            rows[source].push(row);
        }
        Ok((sources, rows))
    }
}

/// The rows with the given ids of each table, on the host. All ranks list the same tables.
pub(crate) fn fetch(
    queue: &mut impl Queue,
    ranks: &Ranks,
    wanted: &[(&ShardedTable, Buffer<u64>)],
) -> Result<Vec<Features>> {
    let (mut questions, mut routes) = (ranks.messages(), Vec::new());
    for (table, ids) in wanted {
        let (sources, mut rows) = table.route(ids.host())?;
        for (question, rows) in questions.iter_mut().zip(&rows) {
            question.push_numbers(rows.iter().copied())?;
        }
        routes.push((sources, rows.swap_remove(ranks.count)));
    }
    let mut answers = ranks.ask(questions, |mut question| {
        let mut answer = Message::default();
        for (table, _) in wanted {
            answer.push(bytes_of(
                queue,
                &table.own,
                question.pop_numbers()?.widened()?,
            )?);
        }
        Ok(answer)
    })?;
    let joined = wanted
        .iter()
        .zip(routes)
        .map(|((table, _), (sources, cached))| {
            let mut parts = answers
                .iter_mut()
                .map(Message::pop)
                .collect::<Result<Vec<Buffer<u8>>>>()?;
            if let Some((cache, _)) = &table.cached {
                parts.push(bytes_of(queue, cache, cached.into())?);
            }
            let mut rows =
                Vec::from_iter(parts.iter().map(|it| it.host().chunks(table.row_bytes())));
            let room = ranks.room(sources.len().saturating_mul(table.row_bytes()))?;
            table.own.with_rows_in(room, sources.len(), |bytes| {
                for (to, source) in bytes.chunks_mut(table.row_bytes()).zip(sources.iter()) {
                    to.copy_from_slice(rows[*source as usize].next().expect("each row was sent"));
                }
                Ok(())
            })
        });
    joined.collect()
}

/// The bytes of these `rows` of `table`, on the host.
fn bytes_of(queue: &mut impl Queue, table: &Features, rows: Buffer<u64>) -> Result<Buffer<u8>> {
    let rows = queue.place("rows", &rows)?;
    let gathered = table
        .gather(queue, &rows)?
        .expect("the table is not on loan");
    queue.wait()?;
    gathered.bytes().download()
}
