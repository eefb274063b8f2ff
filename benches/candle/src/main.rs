//! Seconds for one epoch and its validation on one thread (set `RAYON_NUM_THREADS=1`), at the pinned
//! grids' sizes, with batches of 104 and 151 hidden units. The pixels are noise, since only time is measured.

use std::time::Instant;

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::{AdamW, Module, Optimizer, VarBuilder, VarMap, conv2d, linear, loss, ops};

fn epoch(is_convolutional: bool, training: usize, validation: usize) -> Result<f64> {
    let variables = VarMap::new();
    let names = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
    let channels = if is_convolutional { &[(1, 16), (16, 32)][..] } else { &[] };
    let convolutions = channels
        .iter()
        .map(|&(from, to)| conv2d(from, to, 5, Default::default(), names.pp(to)))
        .collect::<Result<Vec<_>>>()?;
    let (hidden, output) = (
        linear(if is_convolutional { 512 } else { 784 }, 151, names.pp("hidden"))?,
        linear(151, 10, names.pp("output"))?,
    );
    let features = |mut x: Tensor| {
        for convolution in &convolutions {
            x = convolution.forward(&x)?.max_pool2d(2)?.relu()?;
        }
        hidden.forward(&x.flatten_from(1)?)?.relu()
    };
    let mut adam = AdamW::new_lr(variables.all_vars(), 1.7e-3)?;
    let (images, classes) = (
        Tensor::randn(0f32, 1f32, (training, 1, 28, 28), &Device::Cpu)?,
        Tensor::zeros(training, DType::U32, &Device::Cpu)?,
    );
    let start = Instant::now();
    for first in (0..training).step_by(104) {
        let rows = 104.min(training - first);
        let logits = output.forward(&ops::dropout(&features(images.narrow(0, first, rows)?)?, 0.27)?)?;
        adam.backward_step(&loss::cross_entropy(&logits, &classes.narrow(0, first, rows)?)?)?;
    }
    for first in (0..validation).step_by(250) {
        output.forward(&features(images.narrow(0, first, 250)?)?)?;
    }
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    println!("ffnn {:.3} s, cnn {:.3} s", epoch(false, 6000, 2000)?, epoch(true, 1500, 1000)?);
    Ok(())
}
