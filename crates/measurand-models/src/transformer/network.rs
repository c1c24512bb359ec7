//! The forward pass that every family shares.

use measurand_metrics::progress::Progress;
use rayon::prelude::*;

use super::batch::Batch;
use super::description::Description;
use crate::Result;
use crate::backend::{Attention, Backend};

/// A transformer's embeddings and layers, on a device.
pub(super) struct Network<B: Backend> {
    pub description: Description,
    pub tokens: B::Linear,
    pub positions: Option<B::Linear>,
    pub token_types: Option<B::Linear>,
    pub embedding_norm: Option<B::Norm>,
    pub layers: Vec<Layer<B>>,
    /// Applied to each token's neighbours side by side, and added after the first layer.
    pub convolution: Option<Branch<B>>,
    pub final_norm: Option<B::Norm>,
}

pub(super) struct Layer<B: Backend> {
    /// To queries, keys and values.
    pub projections: Opening<B>,
    pub head_norms: Option<[B::Norm; 2]>,
    pub relative_keys: Option<B::Relative>,
    pub relative_queries: Option<B::Relative>,
    pub attention_output: Branch<B>,
    pub expansion: Opening<B>,
    pub contraction: Branch<B>,
}

/// The linear layer with which a branch leaves the residual stream.
pub(super) struct Opening<B: Backend> {
    pub norm: Option<B::Norm>,
    pub linear: B::Linear,
}

/// The linear layer with which a branch rejoins the residual stream.
pub(super) struct Branch<B: Backend> {
    pub linear: B::Linear,
    pub output_norm: Option<B::Norm>,
    pub sum_norm: Option<B::Norm>,
}

impl<B: Backend> Opening<B> {
    fn apply(&self, device: &B, stream: &B::Tensor) -> Result<B::Tensor> {
        match &self.norm {
            Some(norm) => device.linear(&device.normalize(stream, norm)?, &self.linear),
            None => device.linear(stream, &self.linear),
        }
    }
}

impl<B: Backend> Branch<B> {
    fn add(&self, device: &B, input: &B::Tensor, stream: &mut B::Tensor) -> Result<()> {
        match &self.output_norm {
            Some(norm) => {
                let output = device.normalize(&device.linear(input, &self.linear)?, norm)?;
                device.add(&output, stream)?;
            }
            None => device.add_linear(input, &self.linear, stream)?,
        }
        normalize_if(device, stream, self.sum_norm.as_ref())
    }
}

pub(super) fn normalize_if<B: Backend>(
    device: &B,
    tensor: &mut B::Tensor,
    norm: Option<&B::Norm>,
) -> Result<()> {
    if let Some(norm) = norm {
        *tensor = device.normalize(tensor, norm)?;
    }
    Ok(())
}

impl<B: Backend> Network<B> {
    /// The tokens that suit one batch.
    pub fn batch_rows(&self, device: &B) -> usize {
        let sizes = self.description.sizes;
        let floats = sizes.width + sizes.heads.widths().iter().sum::<usize>();
        device.batch_rows(floats * size_of::<f32>())
    }

    /// The final state of each token, in chunks. `progress` advances by the batch's tokens.
    pub fn forward(
        &self,
        device: &B,
        batch: &Batch,
        progress: &Progress,
    ) -> Result<Vec<B::Tensor>> {
        let model = &self.description;
        let (rows, longest) = (batch.tokens.len(), batch.longest());
        let chunk_rows = device.chunk_rows(rows);
        let rotations: Vec<_> = model
            .rotaries
            .iter()
            .map(|rotary| rotary.rotations(longest))
            .collect();
        let indices = model.relative.map(|relative| relative.indices(longest));

        let mut stream = self.embed(device, batch, chunk_rows)?;
        let mut reported = 0;
        for (index, (layer, shape)) in self.layers.iter().zip(&model.attention).enumerate() {
            let attention = Attention {
                heads: model.sizes.heads,
                mask: shape.mask,
                scale: shape.scale as f32,
                cap: model.score_cap,
                norms: layer.head_norms.as_ref(),
                rotations: rotations.get(shape.rotary),
                relative_keys: layer.relative_keys.as_ref(),
                relative_queries: layer.relative_queries.as_ref(),
                relative_indices: indices.as_deref().unwrap_or_default(),
            };
            self.run_layer(device, layer, &attention, &batch.lengths, &mut stream)?;
            if index == 0 {
                self.convolve(device, batch, chunk_rows, &mut stream)?;
            }
            let done = rows * (index + 1) / (self.layers.len() + 1);
            progress.advance((done - reported) as u64)?;
            reported = done;
        }
        self.each_chunk(device, &mut stream, |_, chunk| {
            normalize_if(device, chunk, self.final_norm.as_ref())
        })?;
        progress.advance((rows - reported) as u64)?;
        Ok(stream)
    }

    fn embed(&self, device: &B, batch: &Batch, chunk_rows: usize) -> Result<Vec<B::Tensor>> {
        let positions = batch.positions(self.description.positions);
        let chunks = batch
            .tokens
            .par_chunks(chunk_rows)
            .zip(positions.par_chunks(chunk_rows));
        let embed = |(tokens, positions): (&[u32], &[u32])| {
            let mut sum = device.embed(&self.tokens, tokens, self.description.embedding_scale)?;
            if let Some(types) = &self.token_types {
                device.add(&device.embed(types, &vec![0; tokens.len()], 1.0)?, &mut sum)?;
            }
            if let Some(table) = &self.positions {
                device.add(&device.embed(table, positions, 1.0)?, &mut sum)?;
            }
            normalize_if(device, &mut sum, self.embedding_norm.as_ref())?;
            Ok(sum)
        };
        chunks.map(embed).collect()
    }

    fn run_layer(
        &self,
        device: &B,
        layer: &Layer<B>,
        attention: &Attention<'_, B>,
        lengths: &[usize],
        stream: &mut [B::Tensor],
    ) -> Result<()> {
        let mut found = self.each_chunk(device, stream, |_, chunk| {
            layer.projections.apply(device, chunk)
        })?;
        device.attend(&mut found, lengths, attention)?;
        self.each_chunk(device, stream, |index, chunk| {
            let attend = |chunk: &mut _| layer.attention_output.add(device, &found[index], chunk);
            if !self.description.parallel_branches {
                attend(chunk)?;
            }
            let expanded = layer.expansion.apply(device, chunk)?;
            if self.description.parallel_branches {
                attend(chunk)?;
            }
            layer.contraction.add(device, &expanded, chunk)
        })?;
        Ok(())
    }

    /// Adds the convolution of the embeddings, if the model has one.
    fn convolve(
        &self,
        device: &B,
        batch: &Batch,
        chunk_rows: usize,
        stream: &mut [B::Tensor],
    ) -> Result<()> {
        let Some((branch, shape)) = self.convolution.as_ref().zip(self.description.convolution)
        else {
            return Ok(());
        };
        let embeddings = self.embed(device, batch, chunk_rows)?;
        let neighbours = batch.neighbours(shape.taps);
        let neighbours: Vec<_> = neighbours.chunks(chunk_rows * shape.taps).collect();
        self.each_chunk(device, stream, |index, chunk| {
            branch.add(
                device,
                &device.gather(&embeddings, neighbours[index], shape.taps)?,
                chunk,
            )
        })?;
        Ok(())
    }

    /// Runs `work` on each chunk and its index, as many at once as memory allows.
    fn each_chunk<T: Send>(
        &self,
        device: &B,
        chunks: &mut [B::Tensor],
        work: impl Fn(usize, &mut B::Tensor) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let sizes = self.description.sizes;
        let at_once = device.chunks_at_once((sizes.inner + 2 * sizes.width) * size_of::<f32>());
        let mut results = Vec::with_capacity(chunks.len());
        for group in chunks.chunks_mut(at_once) {
            let first = results.len();
            let group = group.par_iter_mut().enumerate().with_max_len(1);
            let done = group.map(|(index, chunk)| work(first + index, chunk));
            results.extend(done.collect::<Result<Vec<_>>>()?);
        }
        Ok(results)
    }
}
