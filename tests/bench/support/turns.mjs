/** Lets two tasks have the machine in turn, so that a change in its speed meets both. */
export class Turns {
  #wakeOther = () => {};
  #areOver = false;

  /** Lets the other task run, until it passes in its turn. */
  async pass() {
    this.#wakeOther();
    if (!this.#areOver) await new Promise((wake) => (this.#wakeOther = wake));
  }

  /** From here on both run at once. It is for a task that has nothing more to time. */
  end() {
    this.#areOver = true;
    this.#wakeOther();
  }

  /**
   * Neither is still running when this returns or throws.
   * @template T
   * @param {() => Promise<T>} first
   * @param {() => Promise<T>} second
   * @returns {Promise<T[]>}
   */
  async run(first, second) {
    const later = this.pass().then(second);
    const tasks = [first(), later].map((task) => task.finally(() => this.end()));
    await Promise.allSettled(tasks);
    return Promise.all(tasks);
  }
}
