// The small network that both the codec and the order of features use.

/** One hidden layer, whose outputs are appended to the inputs for the last layer. */
export class Network {
  #hidden;
  #last;
  #activate;
  #values;

  /**
   * @param {{hidden_weights: number[][], hidden_biases: number[], weights: number[][],
   *   biases: number[]}} constants
   * @param {(sum: number) => number} activate
   */
  constructor(constants, activate) {
    this.#hidden = new Layer(constants.hidden_weights, constants.hidden_biases);
    this.#last = new Layer(constants.weights, constants.biases);
    this.#activate = activate;
    this.#values = new Float64Array(constants.weights.length);
    /** Fill these, then call `run`. */
    this.inputs = this.#values.subarray(0, constants.hidden_weights.length);
  }

  /** The outputs, which are valid until the next call. */
  run() {
    const sums = this.#hidden.apply(this.#values);
    for (let n = 0; n < sums.length; n++) {
      this.#values[this.inputs.length + n] = this.#activate(sums[n]);
    }
    return this.#last.apply(this.#values);
  }
}

class Layer {
  /** @param {number[][]} weights A row for each input. @param {number[]} biases */
  constructor(weights, biases) {
    this.columns = biases.map((_, output) => new Float64Array(weights.map((row) => row[output])));
    this.biases = new Float64Array(biases);
    this.sums = new Float64Array(biases.length);
  }

  /** @param {Float64Array} inputs */
  apply(inputs) {
    for (let output = 0; output < this.sums.length; output++) {
      const column = this.columns[output];
      let sum = this.biases[output];
      for (let n = 0; n < column.length; n++) sum += inputs[n] * column[n];
      this.sums[output] = sum;
    }
    return this.sums;
  }
}
