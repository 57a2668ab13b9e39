const assert = require('assert');

describe('Pump', function () {
  // Verifies PASS-1
  it('starts', function () {});

  // Verifies FAIL-1
  it('starts again', function () { assert.fail(); });

  for (const amount of [1, 2]) {
    // Verifies PASS-2
    it(`gives ${amount} ml`, function () {});
  }

  describe('#drain()', function () {
    // Verifies PASS-3
    it('starts again', function () {});
  });
});

describe('Sensor', function () {
  after(function () { assert.fail(); });

  // Verifies FAIL-2
  it('reads', function () {});
});

// Verifies PASS-4
it('boots', function () {});
