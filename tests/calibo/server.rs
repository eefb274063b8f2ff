//! A web server on loopback that follows a script, and the files that it serves.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

pub struct Server {
    pub address: String,
    requests: Arc<AtomicUsize>,
}

impl Server {
    /// `respond` is given the request's number and path, and returns all that is sent before the connection closes.
    pub fn new(respond: impl Fn(usize, &str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let requests = Arc::new(AtomicUsize::new(0));
        let respond = Arc::new(respond);
        let server = Self { address: format!("http://{}", listener.local_addr().unwrap()), requests: requests.clone() };
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<String> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let number = requests.fetch_add(1, Ordering::SeqCst);
                let respond = respond.clone();
                thread::spawn(move || stream.write_all(&respond(number, head[0].split(' ').nth(1).unwrap())));
            }
        });
        server
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }

    /// A stage `fetched` that downloads `bytes` from here.
    pub fn stage(&self, bytes: &[u8]) -> String {
        let md5 = md5::compute(bytes);
        let address = &self.address;
        format!(
            "[stages.fetched]\nop = 'download'\nparams = {{ md5 = '{md5:x}', url = '{address}/file.gz', path = 'downloads/file' }}\n"
        )
    }
}

/// `status` may end in further header lines.
pub fn response(status: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

/// IDX files of images and their labels. Class k is a bright band at row 2k + 4, on noise.
pub fn banded_images(count: u32) -> [Vec<u8>; 2] {
    let header = |fields: &[u32]| fields.iter().flat_map(|field| field.to_be_bytes()).collect::<Vec<u8>>();
    let pixel = |cell: u32| {
        if cell % 784 / 56 == cell / 784 % 10 + 2 { 255 } else { (cell.wrapping_mul(2_654_435_761) >> 26) as u8 }
    };
    let images = header(&[0x803, count, 28, 28]).into_iter().chain((0..count * 784).map(pixel));
    [images.collect(), header(&[0x801, count]).into_iter().chain((0..count).map(|image| (image % 10) as u8)).collect()]
}
