describe('Fan', function () {
  // Verifies FAIL-3
  it('starts', function () { throw new Error('stuck'); });
});
