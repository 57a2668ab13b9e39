<?php
namespace Acme\Tests;

// Verifies SKIP-1
class ValveTest extends \PHPUnit\Framework\TestCase
{
    public function testOpens(): void { $this->markTestSkipped(); }
}
