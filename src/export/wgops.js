// Runs a plan that `wgops export` wrote, on any WebGPU device.
//
//   const plan = await load(device);
//   const { y } = await plan.run({ x: new Float32Array([1, 2, 3]) });

const FORMAT = 1;
const UNIFORM_ALIGNMENT = 256;

// Every other dtype comes as bytes. The 16-bit floats come as their bits.
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

const arrayFor = (port) => ARRAYS[port.dtype] ?? Uint8Array;
const byteCount = (port) => Math.ceil(port.bits / 8);
const roundUp = (size, step) => Math.ceil(size / step) * step;

/** A kernel met an index out of range or a divisor of zero. `outputs` has zeros there. */
export class Fault extends Error {
  name = "Fault";

  constructor(message, outputs) {
    super(message);
    this.outputs = outputs;
  }
}

async function fetchFile(folder, name) {
  // Files of two exports must not mix, so the cache is always asked to check.
  const response = await fetch(new URL(name, folder), { cache: "no-cache" });
  if (!response.ok) throw new Error(`cannot fetch ${response.url}: status ${response.status}`);
  return response;
}

// Rejects with WebGPU's errors from `work`, which must not wait: scopes are shared by the device.
async function watched(device, work) {
  const filters = ["validation", "out-of-memory"];
  filters.forEach((filter) => device.pushErrorScope(filter));
  let result, popped;
  try {
    result = work();
  } finally {
    popped = Promise.all(filters.map(() => device.popErrorScope()));
  }
  const error = (await popped).find(Boolean);
  if (error) throw new Error(error.message);
  return result;
}

async function compile(device, folder, step) {
  const label = `kernel-${step.shader}.wgsl`;
  const code = await (await fetchFile(folder, label)).text();
  const types = step.bindings.map(({ writable }) => (writable ? "storage" : "read-only-storage"));
  const entries = ["uniform", ...types].map((type, binding) => ({
    binding,
    visibility: GPUShaderStage.COMPUTE,
    buffer: { type },
  }));
  const descriptor = await watched(device, () => ({
    label,
    compute: { module: device.createShaderModule({ label, code }) },
    layout: device.createPipelineLayout({
      bindGroupLayouts: [device.createBindGroupLayout({ entries })],
    }),
  }));
  return device.createComputePipelineAsync(descriptor);
}

function compileAll(device, folder, steps) {
  const shared = [];
  return Promise.all(steps.map((step) => (shared[step.shader] ??= compile(device, folder, step))));
}

function inputBytes(port, inputs) {
  const array = Object.hasOwn(inputs, port.name) ? inputs[port.name] : undefined;
  if (array === undefined && port.fixed) return Uint8Array.from(port.fixed);
  const type = arrayFor(port);
  const isHalves = port.dtype === "float16" && array?.[Symbol.toStringTag] === "Float16Array";
  if (!(array instanceof type || isHalves) || array.byteLength !== byteCount(port)) {
    const length = byteCount(port) / type.BYTES_PER_ELEMENT;
    throw new TypeError(`input '${port.name}' must be a ${type.name} of length ${length}`);
  }
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  if (port.fixed?.some((byte, i) => byte !== bytes[i])) {
    throw new RangeError(`input '${port.name}' decides a shape, so it is fixed at export`);
  }
  return bytes;
}

// WebGPU writes whole words.
function upload(device, buffer, bytes) {
  const whole = bytes.length - (bytes.length % 4);
  device.queue.writeBuffer(buffer, 0, bytes, 0, whole);
  if (whole === bytes.length) return;
  const last = new Uint8Array(4);
  last.set(bytes.subarray(whole));
  device.queue.writeBuffer(buffer, whole, last);
}

function outputArray(port, stage) {
  const bytes = new Uint8Array(stage.getMappedRange().slice(0, byteCount(port)));
  if (port.bits % 8) bytes[bytes.length - 1] &= (1 << (port.bits % 8)) - 1;
  return new (arrayFor(port))(bytes.buffer);
}

class Plan {
  #device;
  #manifest;
  #buffers = [];
  #uniforms;
  #dispatches;

  constructor(device, manifest) {
    this.#device = device;
    this.#manifest = manifest;
    const describe = ({ name, dtype, shape }) => ({ name, dtype, shape });
    this.inputs = manifest.inputs.map(describe);
    this.outputs = manifest.outputs.map(describe);
  }

  static async load(device, folder) {
    const manifest = await (await fetchFile(folder, "plan.json")).json();
    if (manifest.format !== FORMAT) {
      throw new Error(`plan.json has format ${manifest.format}, but wgops.js reads ${FORMAT}`);
    }
    const [pipelines, weights] = await Promise.all([
      compileAll(device, folder, manifest.steps),
      fetchFile(folder, "weights.bin").then((response) => response.blob()),
    ]);
    const plan = new Plan(device, manifest);
    try {
      await watched(device, () => plan.#bind(pipelines));
      await plan.#uploadWeights(weights);
    } catch (error) {
      plan.destroy();
      throw error;
    }
    return plan;
  }

  #bind(pipelines) {
    const device = this.#device;
    const { buffers, steps } = this.#manifest;
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const usage = STORAGE | COPY_SRC | COPY_DST;
    this.#buffers = buffers.map((size) => device.createBuffer({ size, usage }));
    const longest = steps.reduce((most, step) => Math.max(most, step.uniforms.length), 0);
    const size = roundUp(longest * 4, UNIFORM_ALIGNMENT);
    this.#uniforms = device.createBuffer({ size: size * steps.length, usage: UNIFORM | COPY_DST });
    this.#dispatches = steps.map((step, i) => {
      device.queue.writeBuffer(this.#uniforms, i * size, Uint32Array.from(step.uniforms));
      const entries = [
        { buffer: this.#uniforms, offset: i * size, size },
        ...step.bindings.map((range) => ({ ...range, buffer: this.#buffers[range.buffer] })),
      ].map((resource, binding) => ({ binding, resource }));
      const pipeline = pipelines[i];
      const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
      return { pipeline, group, workgroups: step.workgroups };
    });
  }

  async #uploadWeights(file) {
    const { weights } = this.#manifest;
    if (file.size !== weights.reduce((sum, { bytes }) => sum + bytes, 0)) {
      throw new Error("weights.bin is cut short, or belongs to another plan");
    }
    let offset = 0;
    for (const { buffer, bytes } of weights) {
      const data = await file.slice(offset, (offset += bytes)).arrayBuffer();
      this.#device.queue.writeBuffer(this.#buffers[buffer], 0, data);
    }
  }

  // Adds a stage for each output and then one for the fault word. Runs may overlap, since all that
  // touches the plan's own buffers is queued here at once.
  #submit(inputs, stages) {
    const device = this.#device;
    this.#manifest.inputs.forEach((port, n) => {
      if (port.buffer !== null) upload(device, this.#buffers[port.buffer], inputs[n]);
    });
    const fault = this.#buffers.at(-1);
    const encoder = device.createCommandEncoder();
    encoder.clearBuffer(fault);
    const pass = encoder.beginComputePass();
    for (const { pipeline, group, workgroups } of this.#dispatches) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...workgroups);
    }
    pass.end();
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    for (const from of [...this.#manifest.outputs.map((port) => this.#buffers[port.buffer]), fault]) {
      stages.push(device.createBuffer({ size: from.size, usage }));
      encoder.copyBufferToBuffer(from, 0, stages.at(-1), 0, from.size);
    }
    device.queue.submit([encoder.finish()]);
  }

  /** Takes a typed array for each input by name, and gives one for each output likewise. */
  async run(inputs = {}) {
    const manifest = this.#manifest;
    const stranger = Object.keys(inputs).find((key) => !this.inputs.some((p) => p.name === key));
    if (stranger !== undefined) throw new TypeError(`the plan has no input named '${stranger}'`);
    const bytes = manifest.inputs.map((port) => inputBytes(port, inputs));
    const stages = [];
    try {
      await watched(this.#device, () => this.#submit(bytes, stages));
      await Promise.all(stages.map((stage) => stage.mapAsync(GPUMapMode.READ)));
      const outputs = Object.fromEntries(
        manifest.outputs.map((port, n) => [port.name, outputArray(port, stages[n])]),
      );
      const [code] = new Uint32Array(stages.at(-1).getMappedRange());
      if (code) throw new Fault(manifest.faults[code], outputs);
      return outputs;
    } finally {
      stages.forEach((stage) => stage.destroy());
    }
  }

  /** Frees the plan's memory on the device. */
  destroy() {
    [...this.#buffers, this.#uniforms].forEach((buffer) => buffer?.destroy());
  }
}

/** Loads the plan in `folder`, by default the one that this module is in. */
export async function load(device, folder = new URL(".", import.meta.url)) {
  const url = new URL(folder, globalThis.location?.href);
  if (!url.pathname.endsWith("/")) url.pathname += "/";
  return Plan.load(device, url);
}
