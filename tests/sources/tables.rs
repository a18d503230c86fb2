//! Tables as people and programs save them.

use std::path::Path;

use lenswatch::source::{Rows, is_table};

use crate::files::{Folder, assert_says, npy};

/// The names, and the rows as text, so that NaN equals NaN.
fn table(name: &str, content: impl AsRef<[u8]>) -> anyhow::Result<(String, String)> {
    let folder = Folder::new();
    let mut rows = Rows::open(Path::new(&folder.write(name, content)))?;
    let mut values = Vec::new();
    while let Some(row) = rows.next_row()? {
        values.push(format!("{row:?}"));
    }
    Ok((rows.names().unwrap_or_default().join(" "), values.concat()))
}

const VALUES: &str = "[1.5, -2.0][1234.25, 4.0]";

#[test]
fn a_sheet_reads_the_same_however_it_was_saved() {
    let utf16 =
        "\u{feff}a\tb\r\n1.5\t-2\r\n1234.25\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let sheets = [
        "a,b\n1.5,-2\n1234.25,4",
        "\u{feff}a,b\r\n\r\n1.5,-2\r\n,\r\n1234.25,4\r\n",
        "a,b\r1.5,-2\r1234.25,4\r",
        "sep=;\na;b\n1,5;-2\n1.234,25;4\n",
        "\"a\", \"b\"\n \"1.5\", −2\n\"1,234.25\", 4e0\n",
        "Line 3 scores\nExported,today,by,hand\n\na,b\n1.5,-2\n1234.25,4\n",
        "Scores,,\n,,\n,a,b\n0,1.5,-2\n1,1234.25,4\n",
        "file|a|Index|b\nx, y.jpg|1.5|7|-2\nz.jpg|1234.25|8|4\n",
        "\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 1234.25 4\n",
        "# a b\n1.5   -2\n# a remark\n1234.25 4\n",
        "a,b\n[kg],[m]\n1.5,-2\n1234.25,4\n",
        "a,b,\n1.5,-2,\n1234.25,4,\n",
        "a,b\n1.5,-2,\n1234.25,4,\n",
    ];
    for sheet in
        sheets.map(Vec::from).into_iter().chain(cfg!(feature = "analysis").then(|| utf16.collect()))
    {
        let shown = String::from_utf8_lossy(&sheet).into_owned();
        assert_eq!(table("a.csv", sheet).expect(&shown), ("a b".into(), VALUES.into()), "{shown}");
    }
}

#[test]
fn columns_that_pandas_numbered_have_no_names() {
    for sheet in
        ["1.5,-2\n1234.25,4\n", "0,1\n1.5,-2\n1234.25,4\n", ",0,1\n0,1.5,-2\n1,1234.25,4\n"]
    {
        assert_eq!(table("a.csv", sheet).unwrap(), (String::new(), VALUES.into()), "{sheet}");
    }
    assert_eq!(table("a.csv", "0,1\n1,0\n").unwrap().1, "[0.0, 1.0][1.0, 0.0]");
}

#[test]
fn missing_values_are_nan_and_keep_their_rows_and_columns() {
    let (names, values) = table("a.csv", "a,b,c\nNA,NaN,?\n,,inf\n1,#N/A,TRUE\n").unwrap();
    assert_eq!((&*names, &*values), ("a b c", "[NaN, NaN, NaN][NaN, NaN, inf][1.0, NaN, 1.0]"));
    assert_eq!(table("a.csv", "NaN,NaN\n1,2\n").unwrap().1, "[NaN, NaN][1.0, 2.0]");
}

#[test]
fn a_doubtful_sheet_is_refused_with_the_place_and_the_value() {
    let long = format!("a,b\n{}1,oops\n", "1,2\n".repeat(5000));
    let wide = "1,".repeat(70_000) + "1";
    let cases: [(&str, &[&str]); 9] = [
        (&wide, &["70001 columns", "65536"]),
        ("a,b\n1,oops\n3,4\n5,6\n", &["line 2", "oops", "\"b\""]),
        (&long, &["line 5002", "oops"]),
        ("a,b\n1,2\n3,4\n5\n", &["line 4", "1 cells"]),
        ("a;b\n1,234;5\n", &["1,234", "thousands"]),
        ("p\n0,5\n0,25\n", &["0,5", "one number or two"]),
        ("a,b\n", &["no rows"]),
        ("", &["empty"]),
        ("PK\u{3}\u{4}\0\0", &["not text"]),
    ];
    for (sheet, words) in cases {
        assert_says(&format!("{:#}", table("a.csv", sheet).expect_err(sheet)), words);
    }
}

#[test]
fn a_line_has_a_limit_and_a_file_has_none() {
    let line = |mebibytes: usize| format!("1,2{}\n", " ".repeat((mebibytes << 20) - 4));
    let (_, values) = table("a.csv", format!("a,b\n{}", line(4).repeat(3))).unwrap();
    assert_eq!(values, "[1.0, 2.0]".repeat(3));
    for rest in [line(5), format!("\"{}", "1,2\n".repeat(3 << 20))] {
        let refusal = table("a.csv", format!("a,b\n1,2\n{rest}")).unwrap_err();
        assert_says(&format!("{refusal:#}"), &["line 3", "4 MiB"]);
    }
}

#[test]
fn arrays_of_every_numeric_type_and_order_are_tables() {
    let arrays = [
        ("<f2", false, [0x3c00u16, 0xc000, 0x4200, 0x4400].map(u16::to_le_bytes).concat()),
        ("<f4", false, [1f32, -2., 3., 4.].map(f32::to_le_bytes).concat()),
        (">f8", true, [1f64, 3., -2., 4.].map(f64::to_be_bytes).concat()),
        ("|i1", true, [1i8, 3, -2, 4].map(i8::to_le_bytes).concat()),
        (">i2", false, [1i16, -2, 3, 4].map(i16::to_be_bytes).concat()),
        ("<i8", false, [1i64, -2, 3, 4].map(i64::to_le_bytes).concat()),
    ];
    for (dtype, is_fortran, data) in arrays {
        assert_eq!(
            table("a.npy", npy(dtype, &[2, 2], is_fortran, &data)).unwrap().1,
            "[1.0, -2.0][3.0, 4.0]",
            "{dtype}"
        );
    }
    let text = table("a.npy", npy("<U1", &[1], false, &[0; 4])).unwrap_err();
    assert_says(&format!("{text:#}"), &["<U1", "floats or integers"]);
}

#[test]
fn an_array_is_a_table_or_frames_by_its_shape() {
    let folder = Folder::new();
    let of = |dtype, shape: &[u64]| {
        is_table(&folder.write("a.npy", npy(dtype, shape, false, &[0; 256])))
    };
    assert!(of("|u1", &[4, 8]) && of("<f4", &[4]) && of("<f4", &[4, 8, 1, 1]));
    assert!(!of("|u1", &[4, 8, 8]) && !of("<f4", &[1, 4, 4, 3]));
}
