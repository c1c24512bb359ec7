//! All that needs the CUDA toolkit: opening a GPU, and calling cuBLAS.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use candle_core::cuda::cudarc::cublas::result::gemm_strided_batched_ex;
use candle_core::cuda::cudarc::cublas::sys::{
    cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType_t,
};
use candle_core::cuda::cudarc::driver::{DevicePtr, DevicePtrMut, DeviceRepr};
use candle_core::cuda::{CudaDType, WrapErr};
use candle_core::{CpuStorage, CudaStorage, CustomOp2, DType, Device, Layout, Shape, Tensor};
use half::f16;

use super::Card;
use super::product::{Gemm, Operand};
use crate::{Error, Result};

/// The GPUs in use. All models on one of them share a stream, which keeps their work in order.
static CARDS: Mutex<BTreeMap<usize, Card>> = Mutex::new(BTreeMap::new());

/// The GPU `index`, if the driver has it and it runs this build's kernels.
pub(super) fn open(index: usize) -> Result<Card> {
    let mut cards = CARDS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(card) = cards.get(&index) {
        return Ok(card.clone());
    }
    let card = connect(index).map_err(|cause| {
        Error::Input(format!(
            "GPU {index} cannot be used ({}); check that `nvidia-smi` lists it and that this build \
             was made for its compute capability (CUDA_COMPUTE_CAP), or use --device cpu",
            cause.to_string().lines().next().unwrap_or_default()
        ))
    })?;
    Ok(cards.entry(index).or_insert(card).clone())
}

fn connect(index: usize) -> candle_core::Result<Card> {
    // `new_cuda` gives each thread a stream of its own, and our calls move between threads.
    let device = Device::new_cuda_with_stream(index)?;
    let cuda = device.as_cuda_device()?;
    // SAFETY: the events order work between streams. Every tensor of this context is made, used
    // and freed on its one stream, and there are no tensors yet.
    unsafe { cuda.disable_event_tracking() };
    let memory = cuda.cuda_stream().context().total_mem().w()?;
    let run_kernel = |dtype| {
        Tensor::zeros(2, dtype, &device)?
            .neg()?
            .to_device(&Device::Cpu)
    };
    run_kernel(DType::F32)?;
    let has_bf16 = run_kernel(DType::BF16).is_ok();
    Ok(Card {
        device,
        memory,
        has_bf16,
    })
}

/// The product that `gemm` describes, which was made from the layouts of `left` and `right`.
///
/// candle's own `matmul` rounds a product of f16 to f16, which is too coarse for logits, and it
/// passes `CUBLAS_GEMM_DEFAULT_TENSOR_OP`, which by cuBLAS's manual allows f32 to be rounded too.
pub(super) fn multiply(
    left: &Tensor,
    right: &Tensor,
    gemm: Gemm,
    output: DType,
) -> candle_core::Result<Tensor> {
    let mut shape = left.dims().to_vec();
    shape[left.rank() - 1] = gemm.m;
    let types = [left.dtype(), output];
    left.apply_op2_no_bwd(right, &Product { gemm, types })?
        .reshape(shape)
}

struct Product {
    gemm: Gemm,
    /// Of the operands and of the result.
    types: [DType; 2],
}

impl CustomOp2 for Product {
    fn name(&self) -> &'static str {
        "cublas-product"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        candle_core::bail!("cuBLAS needs a GPU")
    }

    fn cuda_fwd(
        &self,
        left: &CudaStorage,
        _: &Layout,
        right: &CudaStorage,
        _: &Layout,
    ) -> candle_core::Result<(CudaStorage, Shape)> {
        let result = match self.types {
            [DType::F32, DType::F32] => launch::<f32, f32>(self.gemm, left, right),
            [DType::F16, DType::F32] => launch::<f16, f32>(self.gemm, left, right),
            [DType::F16, DType::F16] => launch::<f16, f16>(self.gemm, left, right),
            types => candle_core::bail!("cuBLAS has no product of the types {types:?}"),
        };
        Ok((result?, self.gemm.values().into()))
    }
}

/// A float, with cuBLAS's names for it and for the arithmetic that multiplies it.
trait Float: CudaDType + DeviceRepr {
    const DATA: cudaDataType_t;
    const COMPUTE: cublasComputeType_t;
}

impl Float for f32 {
    const DATA: cudaDataType_t = cudaDataType_t::CUDA_R_32F;
    /// Never TF32.
    const COMPUTE: cublasComputeType_t = cublasComputeType_t::CUBLAS_COMPUTE_32F_PEDANTIC;
}

impl Float for f16 {
    const DATA: cudaDataType_t = cudaDataType_t::CUDA_R_16F;
    const COMPUTE: cublasComputeType_t = cublasComputeType_t::CUBLAS_COMPUTE_32F;
}

fn launch<In: Float, Out: Float>(
    gemm: Gemm,
    left: &CudaStorage,
    right: &CudaStorage,
) -> candle_core::Result<CudaStorage> {
    let Gemm {
        batch,
        m,
        n,
        k,
        a,
        b,
    } = gemm;
    let (device, stream) = (&left.device, left.device.cuda_stream());
    let a_values = right.as_cuda_slice::<In>()?.slice(a.offset..);
    let b_values = left.as_cuda_slice::<In>()?.slice(b.offset..);
    let operation = |operand: Operand| match operand.transposed {
        true => cublasOperation_t::CUBLAS_OP_T,
        false => cublasOperation_t::CUBLAS_OP_N,
    };
    // SAFETY: with a beta of 0, the product below writes every value and reads none.
    let mut result = unsafe { device.alloc::<Out>(gemm.values()) }?;
    {
        let (a_pointer, _a_use) = a_values.device_ptr(&stream);
        let (b_pointer, _b_use) = b_values.device_ptr(&stream);
        let (c_pointer, _c_use) = result.device_ptr_mut(&stream);
        let (alpha, beta) = (1f32, 0f32);
        // SAFETY: `gemm` was made from the operands' layouts, so all that it addresses lies in
        // their storage, and its sizes fit in 32 bits. The result holds `batch` matrices of m by n.
        // Both kinds of arithmetic take their scalars as f32, and read them before the call
        // returns. The handle works on `stream`, and the allocation bound this thread's context.
        unsafe {
            gemm_strided_batched_ex(
                *device.cublas_handle().handle(),
                operation(a),
                operation(b),
                m as i32,
                n as i32,
                k as i32,
                (&raw const alpha).cast(),
                a_pointer as *const _,
                In::DATA,
                a.leading as i32,
                a.stride as i64,
                b_pointer as *const _,
                In::DATA,
                b.leading as i32,
                b.stride as i64,
                (&raw const beta).cast(),
                c_pointer as *mut _,
                Out::DATA,
                m as i32,
                (m * n) as i64,
                batch as i32,
                In::COMPUTE,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        }
        .w()?;
    }
    Ok(CudaStorage::wrap_cuda_slice(result, device.clone()))
}
