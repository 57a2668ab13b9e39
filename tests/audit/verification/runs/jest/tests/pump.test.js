describe('Pump', () => {
  // Verifies PASS-1
  it('starts', () => {});

  // Verifies FAIL-1
  it('starts again', () => { throw new Error('stuck'); });

  // Verifies SKIP-1
  it.skip('drains', () => {});

  // Verifies PASS-2
  it.each([1, 2])('gives %i ml', (amount) => {});

  // Verifies FAIL-2
  it.each([{ rate: 1 }, { rate: 2 }])('limits the rate to $rate', ({ rate }) => {
    expect(rate).toBe(1);
  });

  // Verifies PASS-3
  describe('when dry', () => {
    it('starts again', () => {});
    test("doesn't leak (v1.2)", () => {});
  });
});

describe.each(['left', 'right'])('the %s valve', (side) => {
  // Verifies PASS-4
  it('opens', () => {});
});

// Verifies PASS-5
test('boots', () => {});
