//! Tables of features from `.npy` files.

use graph_sampling::ErrorKind::{Format, OutOfRange, Shape};
use graph_sampling::io::GraphReader;
use graph_sampling::{Cpu, Features, Result};
use test_support::{assert_error, host, npy};

use crate::scratch;

fn read(file: &[u8], mmap: bool) -> Result<Features> {
    let (_folder, path) = scratch();
    std::fs::write(&path, file).unwrap();
    GraphReader::new().mmap(mmap).read_features(path)
}

#[test]
fn any_byte_order_and_memory_order_gives_the_same_rows() -> Result<()> {
    let by_row = Vec::from_iter(0..12);
    let by_column = vec![0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    for (element, mmap) in [("<i4", false), ("<i4", true), (">i4", false), (">i4", true)] {
        for (fortran, values) in [(false, &by_row), (true, &by_column)] {
            // Headers of every length, so that some leave the values unaligned.
            for shape in ["(2,3,2)", "(2, 3,2)", "(2, 3, 2)", "(2, 3, 2,)"] {
                let table = read(
                    &npy::raw(element, shape, fortran, &npy::encode(element, values)),
                    mmap,
                )?;
                assert_eq!((table.num_rows(), table.row_shape()), (2, &[3, 2][..]));
                assert_eq!(host(&table.values::<i32>()?), Vec::from_iter(0..12));
            }
        }
    }
    Ok(())
}

#[test]
fn what_is_no_table_is_refused() {
    for (element, shape, data, kind, word) in [
        ("|O", "(1,)", &[0u8; 8][..], Format, "pickled"),
        ("<U1", "(1,)", &[0; 4], Format, "<U1"),
        ("<c8", "(1,)", &[0; 8], Format, "<c8"),
        ("|b1", "(2,)", &[1, 2], Format, "element 1 has the byte 2"),
        ("<f4", "()", &[0; 4], Shape, "single value"),
        ("<f4", "(3, 0)", &[], Shape, "width 0"),
        ("<f4", "(1000000000000, 8)", &[0; 4], Format, "there are 4"),
    ] {
        for (fortran, mmap) in [(false, false), (true, true)] {
            let table = read(&npy::raw(element, shape, fortran, data), mmap);
            assert_error(table, kind, &["store", word]);
        }
    }
}

#[test]
fn selected_rows_keep_their_shape() -> Result<()> {
    let table = Features::new([0u8, 1, 2, 3, 4, 5], 2)?.with_row_shape(&[1, 2])?;
    let rows = table.select_rows(&Cpu::new(), [2u32, 0, 2])?;
    assert_eq!(rows.row_shape(), [1, 2]);
    assert_eq!(host(&rows.values::<u8>()?), [4, 5, 0, 1, 4, 5]);
    assert_error(
        table.select_rows(&Cpu::new(), [0, -1]),
        OutOfRange,
        &["rows[1] is -1"],
    );
    assert_error(table.with_row_shape(&[]), Shape, &["width 2", "[]"]);
    Ok(())
}
