describe('Fan', () => {
  // Verifies FAIL-3
  it('starts', () => { throw new Error('stuck'); });
});
